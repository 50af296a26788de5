{# Pearson's and Spearman's correlation, on the rows that have both values: one row per group and pair of features. #}
{% macro correlation(
    source, features=none, by=none, spearman=true, weight=none, counts=false, where=none, special=none, types=none
) %}
{% set given = dict(
    source=source, features=features, by=by, spearman=spearman, weight=weight, counts=counts, where=where,
    special=special, types=types
) %}
{% set sample = sqlmetrics.sample(given) %}
{% set features = sqlmetrics.other_numbers(source, by, weight) if features is none else sqlmetrics.as_list(features) %}
{% set fields = sqlmetrics.fields(sample, features) %}
{% set no_number -%}
    'feature "' || CASE WHEN a.sm_worded THEN a.feature ELSE b.feature END
            || '" is not a number. Leave it out, or cast it.'
{%- endset %}
{% call sqlmetrics.query('correlation', given) %}
{{ sqlmetrics.check_columns('features', features, 2, 100) }}
{{ sqlmetrics.check_among('special', sample.special | map(attribute='feature') | list, features) }}
{{ sqlmetrics.rows('sm_rows', sample, columns=features) }}
-- The features as numbers, NULL where missing or a special code
sm_values AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.leading(sample.groups) }}
        {% for field in fields %}
        {% set number = sqlmetrics.ordinary_measurement(sample, field) %}
        {% if weight %}
        CASE WHEN sm_bad IS NOT NULL THEN {{ number }} END AS sm_v{{ loop.index }},
        {% else %}
        {{ number }} AS sm_v{{ loop.index }},
        {% endif %}
        {% endfor %}
        {{ sqlmetrics.outcome_list(sample) }}
    FROM sm_rows
),
{{ sqlmetrics.feature_list('sm_features', 'sm_rows', fields) }}
-- Each pair of features
sm_pairs AS (
    SELECT a.sm_feature AS sm_first,
        b.sm_feature AS sm_second,
        a.feature,
        b.feature AS other
    FROM sm_features AS a
    CROSS JOIN sm_features AS b
    WHERE a.sm_feature < b.sm_feature
        AND {{ sqlmetrics.unless('a.sm_worded OR b.sm_worded', no_number) }}
),
{{ sqlmetrics.correlations('sm_pair', 'sm_values', 'sm_pairs', sample, features=features, spearman=spearman) }}
-- The correlations by name
sm_named AS (
    SELECT {{ sqlmetrics.leading(sample.groups) }}p.sm_first, p.sm_second, feature, other,
        coalesce(n, 0) AS n,
        size,
        {{ sqlmetrics.shown_correlation('pearson') }} AS pearson,
        {{ sqlmetrics.shown_correlation('spearman') }} AS spearman
    FROM sm_pairs AS p
    {{ 'JOIN' if sample.groups else 'LEFT JOIN' }} sm_pair AS c ON c.sm_first = p.sm_first AND c.sm_second = p.sm_second
),
{{ sqlmetrics.correlation_tests(
    'sm_tested', 'sm_named',
    columns=sample.groups + ['sm_first', 'sm_second', 'feature', 'other', 'n', 'pearson', 'spearman'],
    coefficients=['pearson', 'spearman'] if spearman else ['pearson']
) }}
{% call sqlmetrics.result(
    sample, 'With their two-sided t tests',
    columns=['feature', 'other', 'n', 'pearson', 'pearson_p_value', 'spearman', 'spearman_p_value'],
    order=['sm_first', 'sm_second'], counts=['n']
) %}
    SELECT *{{ ',' if not spearman }}
        {% if not spearman %}
        {{ sqlmetrics.double('NULL') }} AS spearman_p_value
        {% endif %}
    FROM sm_tested
{% endcall %}
{% endcall %}
{% endmacro %}
