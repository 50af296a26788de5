{# What each new field adds to the current score: one row per group and feature, best first. #}
{% macro evaluate_features(
    source, features, label, score, existing=none, holdout=none, by=none, bands=10, bins=10, method='quantile',
    special=none, categorical=none, max_categories=50, min_share=0.05, zero_count=0.5, bad=none, good=none, weight=none,
    counts=false, where=none, holdout_where=none, types=none, grades=none
) %}
{% set given = dict(
    source=source, features=features, label=label, score=score, existing=existing, holdout=holdout, by=by, bands=bands,
    bins=bins, method=method, special=special, categorical=categorical, max_categories=max_categories,
    min_share=min_share, zero_count=zero_count, bad=bad, good=good, weight=weight, counts=counts, where=where,
    holdout_where=holdout_where, types=types, grades=grades
) %}
{% set sample = sqlmetrics.sample(given) %}
{% set features = sqlmetrics.as_list(features) %}
{% set existing = sqlmetrics.as_list(existing) %}
{% set groups = sample.groups %}
{# A special code belongs to the score, to a feature, or to all. #}
{% set score_codes, feature_codes, others = [], [], [] %}
{% for code in sample.special %}
    {% if code.feature is none or code.feature in ['score', score] or sqlmetrics.quote(code.feature) == score %}
        {% do score_codes.append(code) %}
    {% else %}
        {% do others.append(code.feature) %}
    {% endif %}
{% endfor %}
{% set names = sqlmetrics.feature_names(features) %}
{% set rules = sqlmetrics.bin_rules(given, features) %}
{% for item in rules.typed if item.kind != 'special' or item.feature is none or item.feature in names %}
    {% do feature_codes.append(item) %}
{% endfor %}
{% set has_codes = feature_codes | selectattr('kind', 'equalto', 'special') | list | length > 0 %}
{% set scored = sqlmetrics.changed(sample, special=score_codes) %}
{% set held_out = sqlmetrics.has_table(given, 'holdout') %}
{% set later = sqlmetrics.sample(given, 'holdout') if held_out else none %}
{% set totals = ['all_bads', 'all_goods'] + (['all_bads_q', 'all_goods_q'] if weight else []) %}
{% set later_counts = ['reference_bads', 'reference_goods', 'all_reference_bads', 'all_reference_goods']
    + (['all_reference_bads_q', 'all_reference_goods_q'] if weight else []) %}
{% set terms = ['evidence', 'curvature', 'trace', 'squares'] %}
{% set figures = ['coverage', 'iv', 'holdout_iv', 'psi', 'residual_iv', 'noise_iv'] %}
{% set pooled = sqlmetrics.pooled_figures() %}
{% set best_first %}{{ sqlmetrics.settled('sm_result.net_iv') }} DESC NULLS LAST{% endset %}
{% call sqlmetrics.query('evaluate_features', given) %}
{{ sqlmetrics.check_count('bands', bands, 1, 1000) }}
{{ sqlmetrics.check_columns('existing', existing, 0, 100) }}
{{ sqlmetrics.check_choice('method', method, ['quantile', 'width', 'monotone']) }}
{{ sqlmetrics.check_among('special', others, features + existing) }}
{% set score_column -%}
    CASE WHEN {{ sqlmetrics.has_score(scored, score) }}
            THEN {{ sqlmetrics.double(sqlmetrics.score_value(scored, score)) }} END AS sm_score,
{%- endset %}
{{ sqlmetrics.rows('sm_rows', sample, columns=features + existing, more=score_column) }}
{% if held_out %}
{{ sqlmetrics.rows('sm_holdout', later, columns=features) }}
{% endif %}
{{ sqlmetrics.banded_rows('sm_banded', 'sm_rows', sample, bands) }}
{{ sqlmetrics.bin_counts(
    'sm_counts', 'sm_banded', sqlmetrics.changed(sample, groups=groups + ['sm_band']),
    rules=dict(rules, typed=feature_codes, special=has_codes),
    reference={'rows': 'sm_holdout', 'sample': later} if held_out else none,
    fit={'rows': 'sm_rows', 'sample': sample}
) }}
{{ sqlmetrics.pooled_evidence(
    'sm_pooled', 'sm_counts', sample,
    summed=['bads', 'goods'] + totals, kept=['kind'] + (later_counts if held_out else [])
) }}
{% if held_out %}
-- Each bin's two counts for comparison 1 (the IV), 2 (the holdout's IV) and 3 (the PSI)
{% else %}
-- Each bin's two counts for the IV
{% endif %}
sm_compared AS (
    SELECT {{ sqlmetrics.leading(groups) }}sm_feature,
        slot AS bin,
        kind, {{ terms | join(', ') }}, pooled_information,
        0 AS excluded,
        i AS comparison,
        {% set forms = [('', ''), ('all_', '')] + ([('all_', '_q')] if weight else []) %}
        {% for all, q in forms %}
        CASE i
            WHEN 1 THEN {{ all }}goods{{ q }}
            {% if held_out %}
            WHEN 2 THEN {{ all }}reference_goods{{ q }}
            WHEN 3 THEN {{ all }}reference_bads{{ q }} + {{ all }}reference_goods{{ q }}
            {% endif %}
        END AS {{ all }}one{{ q }},
        {% endfor %}
        {% for all, q in forms %}
        CASE i
            WHEN 1 THEN {{ all }}bads{{ q }}
            {% if held_out %}
            WHEN 2 THEN {{ all }}reference_bads{{ q }}
            WHEN 3 THEN {{ all }}bads{{ q }} + {{ all }}goods{{ q }}
            {% endif %}
        END AS {{ all }}two{{ q }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_pooled
    CROSS JOIN {{ sqlmetrics.spell('series', 3 if held_out else 1) }} AS comparisons
),
{{ sqlmetrics.divergence(
    'sm_parts', 'sm_compared', sqlmetrics.changed(sample, groups=groups + ['comparison']),
    first='one', second='two', zero_count=zero_count
) }}
-- The sums for each feature
sm_sums AS (
    SELECT {{ sqlmetrics.leading(groups) }}sm_feature,
        max(pooled_information) AS pooled_information,
        1 - sum(CASE WHEN comparison = 1 AND kind = 'missing' THEN one + two ELSE 0 END)
            / nullif(max(CASE WHEN comparison = 1 THEN all_one + all_two END), 0) AS coverage,
        sum(CASE WHEN comparison = 1 THEN part END) AS iv,
        sum(CASE WHEN comparison = 2 THEN part END) AS holdout_iv,
        sum(CASE WHEN comparison = 3 THEN part END) AS psi,
        {% for term in terms %}
        sum(CASE WHEN comparison = 1 THEN {{ term }} END) AS {{ term }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_parts
    GROUP BY {{ sqlmetrics.leading(groups) }}sm_feature
),
-- The pooled evidence on the scale of an IV, and what a useless feature would show
sm_residuals AS (
    SELECT *,
        {{ pooled.explained }} / pooled_information AS residual_iv,
        {{ pooled.freedom }} / pooled_information AS noise_iv,
        {{ pooled.freedom }} AS freedom,
        {{ pooled.chi_square }} AS chi_square
    FROM sm_sums
),
{{ sqlmetrics.beta_tails(
    'sm_tested', 'sm_residuals',
    columns=groups + ['sm_feature'] + figures,
    tests={'p_value': sqlmetrics.chi_square('chi_square', 'greatest(freedom, 1)')}
) }}
{{ sqlmetrics.closest_held(
    'sm_closest', 'sm_rows', sample, features=features, existing=existing, categorical=categorical
) }}
{% call sqlmetrics.result(
    sample, 'What each feature adds, net of chance',
    columns=[
        'feature', 'coverage', 'iv', 'holdout_iv', 'psi', 'closest', 'correlation', 'residual_iv', 'noise_iv', 'net_iv',
        'p_value',
    ],
    order=[best_first, 'sm_feature']
) %}
    SELECT {{ sqlmetrics.taken(groups, 't') }}{{ sqlmetrics.taken(['sm_feature', 'feature'], 'f') }}
        {{ figures | join(', ') }},
        residual_iv - noise_iv AS net_iv,
        p_value, closest, correlation
    FROM sm_closest_features AS f
    {{ 'JOIN' if groups else 'LEFT JOIN' }} sm_tested AS t ON t.sm_feature = f.sm_feature
    LEFT JOIN sm_closest AS c ON c.choice = 1 AND c.sm_first = t.sm_feature
        {% for key in groups %}
        AND {{ sqlmetrics.same_keys([key], 't', 'c') }}
        {% endfor %}
    WHERE f.sm_feature <= {{ features | length }}
{% endcall %}
{% endcall %}
{% endmacro %}


{# The step `name`: `rows` with sm_band, a quantile of sm_score within the group. Rows without a score share NULL. #}
{% macro banded_rows(name, rows, sample, bands) %}
{% set groups = sample.groups %}
{% set cut = {'name': name ~ '_cuts', 'count': bands, 'groups': groups, 'single': none} %}
-- The rows that have a score
{{ name }}_scored AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.leading(groups) }}sm_score,
        {{ sqlmetrics.outcome_list(sample, 'sm_score IS NOT NULL') }}
    FROM {{ rows }}
),
{{ sqlmetrics.quantile_edges(name ~ '_scored', sample, cut) }}
-- Each row's band of the score
{{ name }} AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.spell('small', 'e') }}r.*,
        CASE WHEN sm_score IS NOT NULL THEN {{ sqlmetrics.quantile_band('sm_score', cut) }} END AS sm_band
    FROM {{ rows }} AS r
    {{ sqlmetrics.edges_join(cut) | trim }}
),
{% endmacro %}


{# The step `name`: each feature (sm_first) beside each `existing` one and the score, as closest and correlation, with
   `choice` 1 for the strongest. #}
{% macro closest_held(name, rows, sample, features, existing, categorical) %}
{% set fields = sqlmetrics.fields(sample, features + existing, categorical) %}
{% set new = features | length %}
{% set last = fields | length + 1 %}
{% set strongest_first %}{{ sqlmetrics.settled('abs(pearson)') }} DESC, sm_second{% endset %}
-- The features, the existing ones and the score as numbers, NULL where missing or a special code
{{ name }}_values AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.leading(sample.groups) }}
        sm_score AS sm_v{{ last }},
        {% for field in fields %}
        {{ sqlmetrics.ordinary_measurement(sample, field) }} AS sm_v{{ field.position }},
        {% endfor %}
        {{ sqlmetrics.outcome_list(sample) }}
    FROM {{ rows }}
),
{{ sqlmetrics.feature_list(name ~ '_features', rows, fields) }}
-- Each numeric feature with each of those already held
{{ name }}_pairs AS (
    SELECT sm_feature AS sm_first,
        {{ new }} + i AS sm_second
    FROM {{ name }}_features
    CROSS JOIN {{ sqlmetrics.spell('series', last - new) }} AS held
    WHERE sm_feature <= {{ new }} AND NOT sm_worded
),
{{ sqlmetrics.pair_correlations(
    name ~ '_pair', name ~ '_values', name ~ '_pairs', sample, features=range(1, last + 1) | list, spearman=false
) }}
-- The correlations, strongest first
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(sample.groups) }}sm_first,
        coalesce(feature, 'score') AS closest,
        {{ sqlmetrics.shown_correlation('pearson') }} AS correlation,
        row_number() {{ sqlmetrics.over(sample.groups + ['sm_first'], strongest_first) }} AS choice
    FROM {{ name }}_pair
    LEFT JOIN {{ name }}_features ON sm_feature = sm_second
    WHERE abs(pearson) < 2
),
{% endmacro %}
