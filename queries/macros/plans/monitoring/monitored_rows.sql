{# The rows that monitor() reads: both tables, by period and score, with each score's band. #}

{# How the scores are banded: by a stored binning, by their grades, at given edges, or else at the quantiles of each
   segment's reference. Unless all are grades, the quantiles are cut in any case, since their steps are the cells. #}
{% macro monitored_bands(given, sample, reference) %}
    {% set counts, graded, edged, floats, singles, reference_singles = [], [], [], [], [], [] %}
    {% set columns = sqlmetrics.score_columns(given.score) %}
    {{ sqlmetrics.check_score_names('bins', given.bins, given.score) }}
    {% for column in columns %}
        {% set score, own = sqlmetrics.column_sql(column), sqlmetrics.sample_at(sample, given.score, loop.index) %}
        {% set bins = sqlmetrics.own_value(given.bins, column, otherwise=10) %}
        {% set cuts = sqlmetrics.cuts(bins) %}
        {{ sqlmetrics.check_cuts(cuts) }}
        {% if sqlmetrics.score_grades(own, score) %}
            {% if given.binning is not none %}
                {{ sqlmetrics.refuse('each grade is a bin already, so a binning cannot apply. Leave it out.') }}
            {% endif %}
            {{ sqlmetrics.check_uncut({'bins': bins}) }}
            {% do graded.append(loop.index) %}
        {% elif cuts.edges and given.binning is none %}
            {% do edged.append(loop.index) %}
        {% endif %}
        {% do counts.append(10 if cuts.edges or given.binning is not none else cuts.count) %}
        {% set types = [sqlmetrics.type_of(sample, score), sqlmetrics.type_of(reference, score)] %}
        {% if 'float32' in types or (none in types and sqlmetrics.engine().reflects_types) %}
            {% do floats.append(loop.index) %}
        {% endif %}
        {% do singles.append(sqlmetrics.is_single(sample, score)) %}
        {% do reference_singles.append(sqlmetrics.is_single(reference, score)) %}
    {% endfor %}
    {% set cut_single = sqlmetrics.for_its_score(reference_singles) %}
    {% set placed_single -%}
        CASE WHEN sm_side = 1 THEN {{ sqlmetrics.for_its_score(singles) }}
                ELSE {{ cut_single }} END
    {%- endset %}
    {{ return({
        'graded': graded,
        'coded': true if edged or sample.special else false,
        'stepped': graded | length < columns | length,
        'higher_is': sample.higher_is,
        'cut': {
            'name': 'sm_cuts',
            'count': sqlmetrics.for_its_score(counts | map('string') | list),
            'most': counts | max,
            'steps': 50,
            'groups': sample.groups + sqlmetrics.score_keys(given.score),
            'single': {'cut': cut_single, 'placed': placed_single} if floats else none,
        },
    }) }}
{% endmacro %}


{# A row's band, where its special code or the user's `edges` tell. #}
{% macro known_band(sample, score, edges) -%}
    {%- set type = sqlmetrics.type_of(sample, score) -%}
    {%- set value %}({{ score }}){% endset -%}
        CASE
            {% for code in sample.special %}
            WHEN {{ sqlmetrics.label_in(value, type, [code]) }} THEN -{{ loop.index + 1 }}
            {% endfor %}
            WHEN NOT coalesce({{ sqlmetrics.has_score(sample, score) }}, FALSE) THEN -1
            {% if edges %}
            {{ sqlmetrics.band_branches(value, type, edges, first=1) | trim }}
            {% endif %}
        END
{%- endmacro %}


{# Whether a table holds the score as a 32-bit float, in SQL. #}
{% macro is_single(sample, score) -%}
    {%- set type = sqlmetrics.type_of(sample, score) -%}
    {%- if type is none and sqlmetrics.engine().reflects_types -%}
        typeof((SELECT {{ score }} FROM {{ sample.source }} LIMIT 0)) = 'FLOAT'
    {%- else -%}
        {{ 'TRUE' if type == 'float32' else 'FALSE' }}
    {%- endif -%}
{%- endmacro %}


{# The step `name`: the `columns` of `rows`, once for each window of periods that holds them, under its last period.
   Each of the `groups`, which are among the columns, has the periods of its own rows. #}
{% macro pooled_periods(name, rows, columns, order, window, groups=[]) %}
{% set in_order %}{{ order }} NULLS LAST{% endset %}
-- The periods that the source has, in order. Rows without one stay apart
{{ name }}_periods AS (
    SELECT {{ sqlmetrics.leading(groups) }}period,
        CASE WHEN period IS NULL THEN 0 ELSE row_number() {{ sqlmetrics.over(groups, in_order) }} END AS place,
        count(period) {{ sqlmetrics.over(groups) }} AS periods
    FROM {{ rows }}
    GROUP BY {{ sqlmetrics.leading(groups) }}period
),
-- Each period with the last period of every window that holds it
{{ name }}_windows AS (
    SELECT {{ sqlmetrics.leading(groups) }}period,
        {{ sqlmetrics.first_value('period') }}
            OVER ({{ sqlmetrics.partition_by(groups + ['place + i']) }} ORDER BY i) AS last_period
    FROM {{ name }}_periods
    CROSS JOIN {{ sqlmetrics.spell('series', window) }} AS steps
    WHERE i = 1 OR (place > 0 AND place + i - 1 <= periods)
),
-- Each row once for each of its windows
{{ name }} AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.spell('small', 'w') }}{{ sqlmetrics.leading(columns, 'r') }}w.last_period AS period
    FROM {{ rows }} AS r
    JOIN {{ name }}_windows AS w ON {{ sqlmetrics.same_keys(groups + ['period'], 'r', 'w') }}
),
{% endmacro %}


{# For the `more` of rows(), from the `table` that is the sample or its reference: each score as sm_x1..., and as they
   are needed its known_band() as sm_code1... and its cut-off as sm_cutoff1... #}
{% macro monitored_scores(given, sample, table, bands) -%}
        {% for column in sqlmetrics.score_columns(given.score) %}
        {% set score, first = sqlmetrics.column_sql(column), sqlmetrics.sample_at(sample, given.score, loop.index) %}
        {% set grades = sqlmetrics.score_grades(first, score) %}
        {% set own = sqlmetrics.changed(table, higher_is=first.higher_is, grades=grades) %}
        {{ sqlmetrics.exact_score(own, score) }} AS sm_x{{ loop.index }},
        {% if bands.coded %}
        {% set edges = sqlmetrics.cuts(sqlmetrics.own_value(given.bins, column, otherwise=10)).edges %}
        {{ sqlmetrics.known_band(own, score, edges if given.binning is none else []) }} AS sm_code{{ loop.index }},
        {% endif %}
        {% if given.cutoff is not none %}
        {% set cutoff = sqlmetrics.own_cutoff(given.cutoff, column, loop.index) %}
        {% set value %}({{ score }}){% endset %}
        {{ sqlmetrics.double('NULL') if cutoff is none else sqlmetrics.typed_cutoff(own, score, cutoff, value) }}
            AS sm_cutoff{{ loop.index }},
        {% endif %}
        {% endfor %}
{%- endmacro %}


{# The step `name`: the `rows` of monitored_scores() once for each score, with the `carried` columns, sm_model,
   sm_score, sm_approved, and sm_band unless it is a quantile. Missing scores have a band, and so has each code. #}
{% macro stacked_scores(name, rows, given, sample, bands, stored, carried) %}
{% set positions = sqlmetrics.positions(sqlmetrics.score_columns(given.score)) %}
{% set has_cutoff = given.cutoff is not none %}
{% set columns = ['sm_model', 'sm_score'] + (['sm_code'] if bands.coded else []) + (['sm_cutoff'] if has_cutoff else [])
    + (['sm_bin'] if stored else []) %}
{% set score = 'CASE WHEN b.sm_bin IS NOT NULL THEN sm_score END' if stored else 'sm_score' %}
{% if stored %}
-- Each score's stored bin
{{ name }}_placed AS {{ sqlmetrics.engine().inlined }}(
    SELECT r.*,
        {% for position in positions %}
        {{ sqlmetrics.placed(stored, position=position, payload='bin', fallback='NULL', value='sm_x' ~ position) }}
            AS sm_bin{{ position }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ rows }} AS r{{ sqlmetrics.binning_join(stored) }}
),
{% endif %}
-- Each row once for each score
{{ name }}_stacked AS {{ sqlmetrics.engine().inlined }}(
    {% call(position, column) sqlmetrics.stack(name ~ '_placed' if stored else rows, carried, positions, columns) -%}
        {{ {'sm_model': '', 'sm_score': 'sm_x'}.get(column, column) }}{{ position }}
    {%- endcall %}

),
-- Its band, where the row alone tells{{ '. A special code of the binning is no score' if stored }}
{{ name }} AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.spell('small', 'b') if stored }}{{ sqlmetrics.leading(carried) }}sm_model,
        {{ score }} AS sm_score,
        {% if has_cutoff %}
        CASE WHEN {{ sqlmetrics.turned(sample, score) }} < {{ sqlmetrics.turned(sample, 'sm_cutoff') }}
            THEN 1 ELSE 0 END AS sm_approved,
        {% else %}
        0 AS sm_approved,
        {% endif %}
        CASE
            {% if bands.coded %}
            WHEN sm_code {{ '< -1' if stored else 'IS NOT NULL' }} THEN sm_code
            {% endif %}
            {% if stored %}
            WHEN r.sm_bin IS NOT NULL THEN r.sm_bin
            ELSE -1
            {% else %}
            WHEN sm_score IS NULL THEN -1
            {% endif %}
            {% if bands.graded %}
            WHEN sm_model IN ({{ bands.graded | join(', ') }}) THEN CAST(sm_score AS INTEGER)
            {% endif %}
        END AS sm_band
    FROM {{ name }}_stacked AS r
    {% if stored %}
    LEFT JOIN sm_score_bands AS b ON b.sm_feature = r.sm_model AND b.sm_bin = r.sm_bin
    {% endif %}
),
{% endmacro %}


{# The step `name`: the rows of both tables as band_sums() takes them, with sm_side (1, or 2 for the reference) and
   period. Every row with a weight counts, as a good if it has no outcome; one with no score stands at its band. #}
{% macro monitored_rows(name, given, sample, reference, bands) %}
{% set period, scores = given.period, sqlmetrics.score_columns(given.score) %}
{% set dated = sqlmetrics.group_value(sample, period) if given.every is none else sqlmetrics.period_of(
    sample, period, sqlmetrics.column_sql(period), every=given.every, time_zone=given.time_zone
) %}
{% set carried = sample.groups + sqlmetrics.outcome_columns(sample) %}
{% set columns = carried + ['sm_model', 'sm_score', 'sm_approved', 'sm_band'] %}
{% set more -%}
        {{ sqlmetrics.monitored_scores(given, sample, table=sample, bands=bands) | trim }}
        {{ dated }} AS period,
{%- endset %}
{% set reference_more = sqlmetrics.monitored_scores(given, sample, table=reference, bands=bands) | trim %}
{{ sqlmetrics.rows('sm_rows', sample, more=more) }}
{{ sqlmetrics.rows('sm_reference_rows', reference, more=reference_more) }}
{% if given.binning is none %}
{{ sqlmetrics.stacked_scores('sm_source', 'sm_rows', given, sample, bands, stored=none, carried=carried + ['period']) }}
{{ sqlmetrics.stacked_scores('sm_reference', 'sm_reference_rows', given, sample, bands, stored=none, carried=carried) }}
{% else %}
{% set stored = sqlmetrics.score_binning(given.binning, sample, scores) %}
{% set fitting = sqlmetrics.score_binning(given.binning, reference, scores) if stored.plain else stored %}
{{ sqlmetrics.score_binning_steps(stored, given.binning, sample, scores) }}
{{ sqlmetrics.stacked_scores('sm_source', 'sm_rows', given, sample, bands, stored, carried=carried + ['period']) }}
{{ sqlmetrics.stacked_scores(
    'sm_reference', 'sm_reference_rows', given, sample, bands, stored=fitting if fitting.plain else stored,
    carried=carried
) }}
{% endif %}
{% if bands.stepped %}
-- The reference's scores, with or without an outcome
sm_quantile_rows AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.leading(bands.cut.groups + sqlmetrics.outcome_columns(sample)[:-1]) }}sm_score,
        CASE WHEN sm_score IS NOT NULL{{ ' AND sm_weight <> 0' if sample.weight }} THEN 0 END AS sm_bad
    FROM sm_reference
),
{{ sqlmetrics.quantile_edges('sm_quantile_rows', reference, bands.cut) }}
{% endif %}
{% if given.window > 1 %}
{% set order = sqlmetrics.sort_key(sample, period, 'period') if given.every is none else 'period' %}
{{ sqlmetrics.pooled_periods('sm_pooled', 'sm_source', columns, order, window=given.window, groups=sample.groups) }}
{% endif %}
-- Both tables: sm_side is 1 for the source and 2 for the reference
sm_sides AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.leading(columns) }}1 AS sm_side, period
    FROM {{ 'sm_pooled' if given.window > 1 else 'sm_source' }}
    UNION ALL
    SELECT {{ sqlmetrics.leading(columns) }}2, NULL
    FROM sm_reference
),
-- Stability needs no outcome, so rows without one (kind 1) or without a score (kind 2) count too, apart and as goods
{{ name }} AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.leading(bands.cut.groups) }}sm_side, period, sm_band, sm_approved,
        CASE WHEN sm_score IS NULL THEN 2 WHEN sm_bad IS NULL THEN 1 ELSE 0 END AS sm_kind,
        coalesce({{ sqlmetrics.turned(sample, 'sm_score') }}, sm_band) AS sm_score,
        {{ sqlmetrics.leading(sqlmetrics.outcome_columns(sample)[:-1]) }}
        CASE
            WHEN sm_score IS NOT NULL AND sm_bad = 1 THEN 1
            {% if sample.weight %}
            WHEN sm_weight <> 0 THEN 0
            {% else %}
            ELSE 0
            {% endif %}
        END AS sm_bad
    FROM sm_sides
),
{% endmacro %}
