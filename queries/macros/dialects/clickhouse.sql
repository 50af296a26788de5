{# ClickHouse departs from standard SQL unless it is told otherwise, so each query carries its `settings`.

   throwIf() takes only a constant message, so `fail` is a cast that quotes the text. A cast of Nullable text would
   give NULL and no error. DATE holds only the years 1970 to 2149, and wraps around outside them. Adding 0 to a
   Float32 would make it a Float64. #}
{% macro clickhouse__dialect() %}
    {% set text_date -%}
        if(toString(toDate32OrNull({0})) = {0}, toDate32OrNull({0}), toDate32(toUInt8(assumeNotNull(
            'sqlmetrics: "' || {0} || '" is no date that ClickHouse can hold. Correct it, or filter it out.'))))
    {%- endset %}
    {% set trimmed -%}
        trimBoth(translateUTF8(normalizeUTF8NFC({0}), '\xc2\xa0\xe2\x80\xaf\xe3\x80\x80', '   '), ' \t\r\n')
    {%- endset %}
    {% set is_float32 = "match(toTypeName({0}), 'Float32')" %}
    {% set label_number -%}
        if({{ is_float32 }}, toFloat32OrNull(toString({0})), toFloat64OrNull(toString({0})))
    {%- endset %}
    {% set seconds -%}
        (toFloat64(toDateTime64({0}, 6, 'UTC'))
            + if(match(toTypeName({0}), 'DateTime[^/A-Z]*$'), timeZoneOffset(toDateTime64({0}, 6)), 0))
    {%- endset %}
    {{ return({
        'settings': sqlmetrics.standard_meanings() + [
            'max_ast_elements = 5000000',
            'max_expanded_ast_elements = 50000000',
            'query_plan_max_optimizations_to_apply = 10000000',
        ],
        'distributed': false, 'stack': 'array_join', 'has_values': false, 'dates_itself': true,
        'views_inherit': true,
        'quote': '`', 'name_escapes': [['\\', '\\\\'], ['`', '\\`']], 'escapes': [['\\', '\\\\'], ["'", "\\'"]],
        'nullable': 'toNullable({0})',
        'either': 'multiIf({0}, {1}, {0}, {1}, {2})',
        'first_value': 'first_value(toNullable({0})) RESPECT NULLS',
        'lower': 'lowerUTF8({0})',
        'trimmed': trimmed,
        'decimal_text': 'toDecimalString({0}, {1})',
        'strip': "replaceRegexpOne({0}, '{1}$', '')",
        'infinity': "CAST('inf' AS DOUBLE)",
        'is_nan': 'isNaN({0})',
        'not_nan': 'if(isNaN({0}), NULL, {0})',
        'try_number': 'toFloat64OrNull({0})',
        'label_number': label_number,
        'is_numeric': "match(toTypeName({0}), '^(\\\\w+[(])*(U?Int[0-9]|B?Float|Decimal)')",
        'is_float32': is_float32,
        'only_number': 'tupleElement(({0}, abs({0})), 1)',
        'fail': 'toUInt8(assumeNotNull({0}))',
        'date': 'CAST({0} AS Date32)',
        'date_literal': 'toDate32({0})',
        'text_date': text_date,
        'period': "CAST(date_trunc('{1}', toDateTime64({0}, 0, 'UTC')) AS Date32)",
        'week': 'toMonday(toDate32({0}))',
        'later': '(toDate32({0}) + INTERVAL ({1}) {2})',
        'local_date': 'toDate32({0}, {1})',
        'wall_clock': "toDateTime64(toString({0}, {1}), 6, 'UTC')",
        'seconds': seconds,
        'own_clock': '(toFloat64(toDateTime64({0}, 6)) + timeZoneOffset({0}))',
        'time_text': "toString(toDateTime64(floor({0}), 0, 'UTC'))",
        'array_of': 'arrayMap(e -> e.2, arraySort(groupArrayIf(({1}, {0}), coalesce({2}, false))))',
        'element': 'arrayElementOrNull({0}, toInt64({1}))',
        'text_element': 'arrayElementOrNull({0}, toInt64({1}))',
        'position': 'toInt32(nullif(indexOf({0}, {1}), 0))',
        'edges_below': 'toInt32(arrayCount(e -> coalesce(e <= {1}, false), {0}))',
        'series': '(SELECT toInt32(number + 1) AS i FROM numbers({0}))',
        'count_to': 'ARRAY JOIN range(toInt32(coalesce({0}, 0) + 1)) AS i',
        'nth_lowest': 'arraySort([{0}])[{1}]',
    }) }}
{% endmacro %}


{# The settings that change what SQL means. #}
{% macro standard_meanings() %}
    {{ return([
        'prefer_column_name_to_alias = 1',
        'join_use_nulls = 1',
        'cast_keep_nullable = 1',
        'enable_extended_results_for_datetime_functions = 1',
        'use_variant_as_common_type = 0',
        'precise_float_parsing = 1',
    ]) }}
{% endmacro %}


{# For a FROM clause: a table as the user's session reads it. A view or a query would else run on our settings, under
   which its LEFT JOIN gives NULL where the user sees 0. `session` has the settings' values, where they are known.
   Unlike *, COLUMNS includes MATERIALIZED and ALIAS columns. The table keeps its name, by which SQL may call it. #}
{% macro as_in_session(table, session) -%}
    {%- set names = modules.re.findall('(?:`(?:[^`\\\\]|\\\\.)+`|\\w+)$', table | string) -%}
    (
        SELECT COLUMNS('') FROM {{ table }}
        {% for setting in sqlmetrics.standard_meanings() %}
        {% set name = setting.split(' ')[0] %}
        {{ 'SETTINGS' if loop.first else '   ' }} {{ name }} = {{ session.get(name, 'DEFAULT') }}
        {{- ',' if not loop.last }}
        {% endfor %}
    ) AS {{ names[0] if names else 'source_rows' }}
{%- endmacro %}


{# The query for `session`, and its result in dbt. Rendered SQL has no session to ask. #}
{% macro session_query() -%}
    SELECT name, value FROM system.settings WHERE name IN (
        {%- for setting in sqlmetrics.standard_meanings() %}'{{ setting.split(' ')[0] }}'{{ ', ' if not loop.last }}
        {%- endfor %})
{%- endmacro %}


{% macro dbt_session() %}
    {% set session = {} %}
    {% for row in (run_query(sqlmetrics.session_query()).rows if execute is defined and execute else []) %}
        {% do session.update({row[0]: row[1]}) %}
    {% endfor %}
    {{ return(session) }}
{% endmacro %}
