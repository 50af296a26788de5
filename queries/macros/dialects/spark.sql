{# Spark replaces ${name} even inside quotes, so the escapes break it up. #}
{% macro spark__dialect() %}
    {% set local_date -%}
        CAST(convert_timezone('UTC', {1},
            TIMESTAMP_NTZ '1970-01-01' + unix_seconds(CAST({0} AS TIMESTAMP)) * INTERVAL '1' SECOND) AS DATE)
    {%- endset %}
    {% set seconds -%}
        CASE WHEN typeof({0}) = 'timestamp' THEN unix_micros(CAST({0} AS TIMESTAMP))
            ELSE timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({0} AS TIMESTAMP_NTZ)) END / 1e6
    {%- endset %}
    {% set array_of -%}
        nullif(transform(array_sort(collect_list(
            CASE WHEN {2} THEN struct({1} AS k, {0} AS v) END)), e -> e.v), array())
    {%- endset %}
    {{ return({
        'stack': 'inline',
        'small': '/*+ BROADCAST({0}) */ ',
        'quote': '`', 'name_escapes': [['`', '``'], ['${', '$${sqlmetrics_nothing}{']],
        'escapes': [['\\', '\\\\'], ["'", "\\'"], ['${', '\\u0024{']],
        'type_names': {'float': 'float32', 'timestamp': 'zoned'},
        'text': 'CAST({0} AS STRING)',
        'decimal_text': 'CAST(CAST({0} AS DECIMAL(38, {1})) AS STRING)',
        'trimmed': "btrim(translate({0}, '\\u00a0\\u202f\\u3000', '   '), ' \\t\\r\\n')",
        'label_number': "CASE WHEN typeof({0}) <> 'string' THEN TRY_CAST({0} AS DOUBLE) END",
        'try_number': "TRY_CAST(regexp_replace({0}, '[0-9.][dDfF]', '?') AS DOUBLE)",
        'same': '{0} <=> {1}',
        'fail': 'CAST(raise_error({0}) AS INT)',
        'is_zoned': "typeof({0}) = 'timestamp'",
        'local_date': local_date,
        'seconds': seconds,
        'time_text': "CAST(timestampadd(SECOND, floor({0}), TIMESTAMP_NTZ '1970-01-01') AS STRING)",
        'array_of': array_of,
        'element': 'try_element_at({0}, CAST({1} AS INT))',
        'position': 'nullif(array_position({0}, {1}), 0)',
        'edges_below': 'array_size(filter({0}, e -> e <= {1}))',
        'series': '(SELECT explode(sequence(1, {0})) AS i)',
        'any_number': 'CAST(CAST({0} AS STRING) AS DOUBLE)',
        'counts_passes': true,
        'count_to': 'LATERAL VIEW explode(sequence(0, {0})) counted AS i',
        'days': 'CAST(CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(38, 6)) AS DOUBLE) / 86400',
        'is_float32': "typeof({0}) = 'float'",
        'only_number': '+{0}',
        'is_numeric': "typeof({0}) RLIKE '^([a-z]*int|float|double|decimal.*)\\\\z'",
        'shortest': 'CAST(CAST(CAST({0} AS FLOAT) AS STRING) AS DOUBLE)',
        'text_element': 'try_element_at({0}, CAST({1} AS INT))',
        'nth_lowest': 'try_element_at(array_sort(array({0})), {1})',
    }) }}
{% endmacro %}


{% macro databricks__dialect() %}
    {{ return(sqlmetrics.spark__dialect()) }}
{% endmacro %}
