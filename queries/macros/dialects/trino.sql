{# Trino's joins can lose NULLs under IS NOT DISTINCT FROM, so `same` compares text. Athena's catalog, where dbt looks
   up types, calls a REAL `float`. #}
{% macro trino__dialect() %}
    {% set seconds -%}
        CASE WHEN typeof({0}) LIKE '%zone' THEN to_unixtime(CAST({0} AS TIMESTAMP(6) WITH TIME ZONE))
            ELSE to_unixtime(with_timezone(CAST({0} AS TIMESTAMP(6)), 'UTC')) END
    {%- endset %}
    {{ return({
        'type_names': {'float': 'float32'},
        'infinity': 'infinity()',
        'is_nan': 'is_nan({0})',
        'not_nan': 'IF(is_nan({0}), NULL, {0})',
        'float_text': "IF({1} IS NOT NULL, format('%s', {1}))",
        'trimmed': "trim(translate(normalize({0}), U&'\\00a0\\202f\\3000', '   '))",
        'label_number': "IF(typeof({0}) NOT LIKE '%char%', TRY_CAST({0} AS DOUBLE))",
        'try_number': "TRY_CAST(regexp_replace(regexp_replace({0}, '[0-9.][dDfF]', '?'),
            '^([-+]?)inf$', '$1Infinity') AS DOUBLE)",
        'same': "coalesce('=' || CAST({0} AS VARCHAR), '') = coalesce('=' || CAST({1} AS VARCHAR), '')",
        'fail': 'CAST(fail({0}) AS INTEGER)',
        'seconds': seconds,
        'time_text': "date_format(from_unixtime(floor({0}), 'UTC'), '%Y-%m-%d %H:%i:%s')",
        'element': 'element_at({0}, {1})',
        'position': 'nullif(array_position({0}, {1}), 0)',
        'edges_below': 'cardinality(filter({0}, e -> e <= {1}))',
        'series': '(SELECT i FROM UNNEST(sequence(1, {0})) AS numbers (i))',
        'any_number': "IF({0} IS NOT NULL, CAST(format('%s', {0}) AS DOUBLE))",
        'count_to': 'CROSS JOIN UNNEST(sequence(0, {0})) AS counted (i)',
        'days': 'to_milliseconds({0}) / 864e5',
        'is_float32': "typeof({0}) = 'real'",
        'is_numeric': "regexp_like(typeof({0}), '^([a-z]*int|integer|real|double|decimal.*)$')",
        'shortest': "IF({0} IS NOT NULL, CAST(format('%s', CAST({0} AS REAL)) AS DOUBLE))",
        'text_element': 'element_at({0}, {1})',
    }) }}
{% endmacro %}


{% macro athena__dialect() %}
    {{ return(sqlmetrics.trino__dialect()) }}
{% endmacro %}
