{# DuckDB answers isnan() and = 'NaN' from Parquet statistics, which leave NaN out; hence is_nan and not_nan.
   With the variable sqlmetrics_portable it runs the plans of a distributed warehouse. #}
{% macro duckdb__dialect() %}
    {% set portable = var('sqlmetrics_portable', false) %}
    {% set is_number -%}
        regexp_full_match(typeof({0}),
            'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL[(0-9,)]+|.NULL.')
    {%- endset %}
    {% set seconds -%}
        CASE WHEN typeof({0}) LIKE '%ZONE' THEN epoch(TRY_CAST({0} AS TIMESTAMPTZ))
            ELSE epoch(TRY_CAST({0} AS TIMESTAMP)) END
    {%- endset %}
    {% set edges_below -%}
        list_reduce([512, 256, 128, 64, 32, 16, 8, 4, 2, 1],
            lambda found, step: CASE WHEN {1} >= {0}[found + step] THEN found + step ELSE found END, 0)
    {%- endset %}
    {% set any_number -%}
        CASE WHEN typeof({0}) = 'FLOAT' THEN CAST(CAST({0} AS VARCHAR) AS DOUBLE) ELSE CAST({0} AS DOUBLE) END
    {%- endset %}
    {{ return({
        'own_plans': not portable, 'distributed': portable, 'reflects_types': true, 'keeps_order': true,
        'inlined': 'NOT MATERIALIZED ', 'once': 'MATERIALIZED ', 'stack': 'unnest',
        'keeps_null': true, 'searches_edges': false,
        'type_names': {'float': 'float32'},
        'is_trimmed': "strlen({0}) = length({0}) AND {0} >= '!' AND ({0})[-1] > ' '",
        'trimmed': "trim(translate(nfc_normalize({0}), chr(160) || chr(8239) || chr(12288), '   '), e' \\t\\r\\n')",
        'picked': '[{2}][list_position([{1}], {0})]',
        'among': 'list_contains([{1}], {0})',
        'label_number': "CASE WHEN typeof({0}) <> 'VARCHAR' THEN TRY_CAST({0} AS DOUBLE) END",
        'fail': 'error({0})',
        'is_float32': "typeof({0}) = 'FLOAT'",
        'is_number': is_number,
        'is_whole': "regexp_full_match(typeof({0}), 'BOOLEAN|BIGINT|U?(TINYINT|SMALLINT|INTEGER)')",
        'is_date': "regexp_full_match(typeof({0}), 'DATE|TIMESTAMP[A-Z_ ]*')",
        'is_zoned': "typeof({0}) LIKE '%ZONE'",
        'utc_date': 'coalesce(CAST(make_timestamp(epoch_us({0})) AS DATE), {1})',
        'is_nan': '(NOT (isfinite({0}) OR isinf({0})))',
        'not_nan': 'CASE WHEN isfinite({0}) OR isinf({0}) THEN {0} END',
        'whole_sum': 'CAST(sum(CAST({0} AS BIGINT)) {1} AS DOUBLE)',
        'few_rows': 'SELECT unnest(list(few), max_depth := 2) FROM ({0}) AS few',
        'seconds': seconds,
        'time_text': 'CAST(make_timestamp(CAST(floor({0}) AS BIGINT) * 1000000) AS VARCHAR)',
        'edges_below': edges_below,
        'any_number': any_number,
        'count_to': 'CROSS JOIN unnest(generate_series(0, {0})) AS counted (i)',
        'days': 'epoch(TRY_CAST({0} AS INTERVAL)) / 86400',
        'is_numeric': "regexp_matches(typeof({0}), 'INT$|INTEGER$|FLOAT$|DOUBLE$|^DECIMAL')",
        'sorted': "list_sort([{0}], 'ASC')",
        'nth_lowest': "list_sort([{0}], 'ASC')[{1}]",
    }) }}
{% endmacro %}
