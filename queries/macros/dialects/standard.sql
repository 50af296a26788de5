{# What an engine can do and how it spells things. Each <adapter>__dialect() macro lists where it differs from this.

   Capabilities
     own_plans        takes DuckDB's own plans. Only a macro that chooses between plans asks
     postgres_plans   the same for PostgreSQL's
     distributed      a window without a partition would run in a single task
     reflects_types   typeof() is settled while planning, so a query can adapt to a type that Jinja does not know
     keeps_order      a table's rows have an order, which a result can keep
     inlined, once    how a step asks to be read again at each use, or to be computed once
     fenced           how a step stops the planner from copying its expressions into the next
     barrier          the same without storing its rows: what its SELECT ends in
     stack            how columns become rows: 'unnest', 'inline', 'array_join' or 'case'
     keeps_null       array_of keeps NULL as an element
     searches_edges   edges_below is built in, and so is quick for a short array too
     has_values       VALUES can stand in FROM
     unnests_structs  so can UNNEST of an array of structs. With neither, a table is written as a UNION ALL of its rows
     counts_passes    a long chain of steps must be analysed in parts, see apart()
     nan_decimals     a decimal can be NaN, and is_nan takes one without a cast
     rounds_float_text   a float cast to text loses digits
     dates_itself     a cast to `date` reads an instant in its column's own time zone
     settings         what a query's closing SETTINGS clause lists
     views_inherit    a view or a subquery runs on the settings of the query that reads it, see as_in_session()
   Text
     quote, escapes, name_escapes, folds_upper   see quote() and literal()
     type_names       the engine's names of types that mean something else here than in type_named()
   Every other entry spells a construct for spell(), with {0}, {1}, {2} as its arguments. The less obvious:
     fail             raises the text {0}, and has the type INTEGER
     either           {1} if {0}, else {2}, where both hold one value that may have a guard in it
     nullable         a value in a type that can hold NULL
     text_date        the date that text such as 2025-12-31 names. A day that does not exist is an error
     whole_sum        the sum over the window {1} of doubles that are whole numbers
     few_rows         wraps a small query that the planner would take for large, and so put on a join's wrong side
     small            a hint that these tables of a join have only a row or so for each group or feature
     float_text       from a double's plain text and the double, text that keeps every digit
     trimmed          text without outer white space, with no-break spaces as plain ones and accents composed
     is_trimmed       a quick test that text is so already, where that saves time
     among            whether {0} is among the listed {1}, asked only of the rows that reach it in a CASE
     picked           see picked(), where CASE {0} WHEN... would evaluate {0} again for each branch
     label_number     a value of unknown type as a double, and NULL for a word
     partition_key    a value in a form that can partition a window
     same             equality under which NULL matches NULL, in a form that can key a join
     later            the date {0} plus {1} times DAY or MONTH {2}. A day that the month lacks becomes its last
     local_date       the date of an instant in the time zone {1}
     utc_date         the same in UTC, where the engine has a quicker way than the local_date {1}
     wall_clock       an instant as the clock in the time zone {1} shows it
     own_clock        the `seconds` of an instant on the clock of its column's own zone, where a column has one
     is_zoned         whether a value of unknown type is an instant, where the engine can tell
     is_numeric       whether a value of unknown type is a number
     is_float32       whether it is a 32-bit float, where the engine has such a type
     only_number      a number in its own type. A value of another type is an error
     any_number       a number of unknown type as a double; a 32-bit float becomes the decimal that it prints as
     shortest         a double that holds a 32-bit float, as the decimal that the float prints as
     days             a duration in days, where the engine has such a type
     count_to         continues FROM with a column i that runs from 0 to {0}
     sorted           the listed texts {0} as a sorted array, where `* EXCLUDE` can drop it again
     nth_lowest       of the listed texts {0}, the one in place {1} once they are sorted. {2} is one less #}
{% macro standard_dialect() %}
    {{ return({
        'own_plans': false, 'postgres_plans': false,
        'distributed': true, 'reflects_types': false, 'keeps_order': false,
        'inlined': '', 'once': '', 'fenced': '', 'barrier': '', 'stack': 'case', 'has_values': true,
        'unnests_structs': false, 'nan_decimals': false,
        'quote': '"', 'name_escapes': [['"', '""']], 'folds_upper': false, 'escapes': [["'", "''"]], 'type_names': {},
        'double': 'CAST({0} AS DOUBLE)',
        'float32': 'CAST({0} AS REAL)',
        'text': 'CAST({0} AS VARCHAR)',
        'float_text': '{0}',
        'decimal_text': 'CAST(CAST({0} AS DECIMAL(38, {1})) AS VARCHAR)',
        'strip': "regexp_replace({0}, '{1}$', '')",
        'binary_order': '{0}',
        'infinity': "CAST('Infinity' AS DOUBLE)",
        'is_nan': 'isnan({0})',
        'not_nan': "nullif({0}, CAST('NaN' AS DOUBLE))",
        'log10': 'log10({0})',
        'try_number': 'TRY_CAST({0} AS DOUBLE)',
        'is_trimmed': '',
        'trimmed': 'trim({0})',
        'picked': '',
        'among': '{0} IN ({1})',
        'label_number': 'TRY_CAST({0} AS DOUBLE)',
        'fail': 'CAST({0} AS INTEGER)',
        'same': '{0} IS NOT DISTINCT FROM {1}',
        'partition_key': '{0}',
        'whole_sum': 'sum({0}) {1}',
        'few_rows': '{0}',
        'small': '',
        'period': "CAST(date_trunc('{1}', {0}) AS DATE)",
        'week': "CAST(date_trunc('week', {0}) AS DATE)",
        'later': "CAST({0} + ({1}) * INTERVAL '1' {2} AS DATE)",
        'local_date': 'CAST({0} AT TIME ZONE {1} AS DATE)',
        'utc_date': '{1}',
        'own_clock': '',
        'is_zoned': '',
        'array_of': 'array_agg({0} ORDER BY {1}) FILTER (WHERE {2})',
        'element': '{0}[{1}]',
        'position': 'array_position({0}, {1})',
        'edges_below': 'width_bucket({1}, {0})',
        'series': '(SELECT i FROM generate_series(1, {0}) AS numbers (i))',
        'any_number': 'CAST(CAST({0} AS VARCHAR) AS DOUBLE)',
        'count_to': 'CROSS JOIN generate_series(0, {0}) AS counted (i)',
        'counts_passes': false,
        'keeps_null': false,
        'searches_edges': true,
        'days': '',
        'is_numeric': 'TRUE',
        'is_float32': '',
        'only_number': '{0} + 0',
        'shortest': 'CAST(CAST(CAST({0} AS REAL) AS VARCHAR) AS DOUBLE)',
        'text_element': '{0}[{1}]',
        'sorted': '',
        'nth_lowest': 'element_at(array_sort(ARRAY[{0}]), {1})',
        'wall_clock': '({0} AT TIME ZONE {1})',
        'rounds_float_text': false,
        'settings': [],
        'views_inherit': false,
        'dates_itself': false,
        'nullable': '{0}',
        'either': 'CASE WHEN {0} THEN {1}
            ELSE {2} END',
        'first_value': 'first_value({0})',
        'lower': 'lower({0})',
        'date': 'CAST({0} AS DATE)',
        'date_literal': 'DATE {0}',
        'text_date': 'CAST({0} AS DATE)',
    }) }}
{% endmacro %}


{% macro default__dialect() %}
    {{ sqlmetrics.refuse('unknown dialect "' ~ target.type ~ '". '
        ~ 'Use one of: athena, bigquery, clickhouse, databricks, duckdb, postgres, snowflake, spark, trino.') }}
{% endmacro %}


{% macro engine() %}
    {% set engine = sqlmetrics.standard_dialect() %}
    {% do engine.update(adapter.dispatch('dialect', 'sqlmetrics')()) %}
    {{ return(engine) }}
{% endmacro %}


{# dbt Core 2 fills in one argument after the other, and would take a {1} in the user's text for a place to fill. So in
   dbt a space follows each brace meanwhile. #}
{% macro spell(construct, first='', second='', third='') -%}
    {%- if execute is defined -%}
        {%- set parts = [first, second, third] | map('string') | map('replace', '{', '{ ') | list -%}
        {{ sqlmetrics.engine()[construct].format(parts[0], parts[1], parts[2]) | replace('{ ', '{') }}
    {%- else -%}
        {{ sqlmetrics.engine()[construct].format(first, second, third) }}
    {%- endif -%}
{%- endmacro %}
