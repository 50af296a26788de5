{# PostgreSQL cannot raise from a query, so `fail` is a cast that quotes the text. Its planner runs such a cast at
   once if the text is constant, so every message holds a value from the rows.

   The barrier's 0 is quoted so that it is a BIGINT as it stands. A plain 0 is cast, and the planner gives no parallel
   workers to a step whose offset it does not yet know. #}
{% macro postgres__dialect() %}
    {% set try_number -%}
        CASE WHEN {0}
            ~ '^[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-2]?[0-9]?[0-9])?|inf|Infinity)$'
            THEN CAST({0} AS FLOAT8) END
    {%- endset %}
    {% set is_float32 = "pg_typeof({0}) = CAST('real' AS REGTYPE)" %}
    {% set label_number -%}
        CASE CAST({0} AS TEXT) WHEN '0' THEN 0 WHEN '1' THEN 1 WHEN 'false' THEN 0 WHEN 'true' THEN 1
            ELSE CASE WHEN {{ is_float32 }} THEN nullif(CAST(CAST({0} AS TEXT) AS REAL), 'NaN')
                ELSE CAST(substring(CAST({0} AS TEXT), '^-?[0-9]+[.]?[0-9]*$') AS FLOAT8) END END
    {%- endset %}
    {{ return({
        'postgres_plans': true, 'distributed': false, 'stack': 'unnest', 'nan_decimals': true,
        'inlined': 'NOT MATERIALIZED ', 'once': 'MATERIALIZED ', 'fenced': 'MATERIALIZED ', 'barrier': " OFFSET '0'",
        'double': 'CAST({0} AS FLOAT8)',
        'text': 'CAST({0} AS TEXT)',
        'binary_order': '{0} COLLATE "C"',
        'infinity': "CAST('Infinity' AS FLOAT8)",
        'is_nan': "({0} = CAST('NaN' AS NUMERIC))",
        'not_nan': "nullif({0}, CAST('NaN' AS FLOAT8))",
        'try_number': try_number,
        'trimmed': "btrim(CASE WHEN octet_length({0}) = length({0}) THEN {0}
                ELSE regexp_replace(normalize({0}), '[\\u00a0\\u202f\\u3000]', ' ', 'g') END, E' \\t\\r\\n')",
        'label_number': label_number,
        'same': 'ARRAY[{0}] = ARRAY[{1}]',
        'is_zoned': "pg_typeof({0}) = CAST('timestamptz' AS REGTYPE)",
        'seconds': 'CAST(extract(epoch FROM {0}) AS FLOAT8)',
        'time_text': "to_char(to_timestamp(floor({0})) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')",
        'any_number': 'CAST(CAST({0} AS TEXT) AS FLOAT8)',
        'days': 'CAST(extract(epoch FROM {0}) AS FLOAT8) / 86400',
        'is_numeric': "CAST(pg_typeof({0}) AS TEXT)
            IN ('smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision')",
        'is_float32': is_float32,
        'only_number': '+{0}',
        'shortest': 'CAST(CAST(CAST({0} AS REAL) AS TEXT) AS FLOAT8)',
        'nth_lowest': '(SELECT sm_text FROM unnest(ARRAY[{0}]) AS sm_text ORDER BY sm_text LIMIT 1 OFFSET {2})',
    }) }}
{% endmacro %}
