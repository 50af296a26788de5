{# Small pieces of SQL that many steps share. `keys` is always a list of internal column names. #}

{% macro double(value) -%}
    {{ sqlmetrics.spell('double', value) }}
{%- endmacro %}


{% macro text(value) -%}
    {{ sqlmetrics.spell('text', value) }}
{%- endmacro %}


{% macro date(value) -%}
    {{ sqlmetrics.spell('date', value) }}
{%- endmacro %}


{% macro lower(text) -%}
    {{ sqlmetrics.spell('lower', text) }}
{%- endmacro %}


{# A number given as an argument. It passes through text, so no engine rounds it as a decimal. #}
{% macro number(value) -%}
    {{ sqlmetrics.double(sqlmetrics.literal(value)) }}
{%- endmacro %}


{% macro is_present(value) -%}
    {{ value }} IS NOT NULL AND NOT {{ sqlmetrics.spell('is_nan', sqlmetrics.double(value)) }}
{%- endmacro %}


{% macro is_finite(value) -%}
    abs({{ value }}) < {{ sqlmetrics.spell('infinity') }}
{%- endmacro %}


{% macro ratio(top, bottom) -%}
    ({{ top }}) / nullif({{ bottom }}, 0)
{%- endmacro %}


{# Unlike least() and greatest(), this keeps NULL on every engine. #}
{% macro clip(value, low=0, high=1) -%}
    CASE WHEN {{ value }} < {{ low }} THEN {{ low }}
            WHEN {{ value }} > {{ high }} THEN {{ high }} ELSE {{ value }} END
{%- endmacro %}


{# A figure to twelve decimals, so that rounding in a sum cannot break a tie. #}
{% macro settled(value) -%}
    floor({{ value }} * 1e12 + 0.5)
{%- endmacro %}


{# A number as a category: 5 and 5.0 are both '5'. #}
{% macro number_text(value) -%}
    {%- set x = sqlmetrics.double(value) -%}
    {%- set whole %}CAST({{ value }} AS BIGINT){% endset -%}
    CASE WHEN {{ sqlmetrics.spell('is_nan', x) }} THEN NULL
            WHEN abs({{ x }}) < 9e18 AND {{ x }} = floor({{ x }}) THEN {{ sqlmetrics.text(whole) }}
            ELSE {{ sqlmetrics.spell('float_text', sqlmetrics.text(x), x) }} END
{%- endmacro %}


{# A number for people to read, the same on every engine. #}
{% macro short_text(value, decimals=6) -%}
    {{ sqlmetrics.spell('strip', sqlmetrics.spell('decimal_text', value, decimals), '[.]?0+') }}
{%- endmacro %}


{# The keys at the head of a select list. #}
{% macro leading(keys, table='') -%}
    {% for key in keys %}{{ table ~ '.' if table }}{{ key }}, {% endfor %}
{%- endmacro %}


{# The same from one of several joined tables. Without AS, ClickHouse would keep the table's name in the column's. #}
{% macro taken(keys, table) -%}
    {% for key in keys %}{{ table }}.{{ key }} AS {{ key }}, {% endfor %}
{%- endmacro %}


{% macro group_by(keys, table='') -%}
    {%- for key in keys -%}
        {{ ' GROUP BY ' if loop.first else ', ' }}{{ table ~ '.' if table }}{{ key }}
    {%- endfor -%}
{%- endmacro %}


{# Whether a key is one of our own counters, which are never floats, nor NULL in a join. #}
{% macro is_plain_key(key) %}
    {% set counters = ['sm_side', 'sm_slice', 'sm_model', 'sm_kind', 'sm_role', 'sm_feature', 'sm_table'] %}
    {{ return(key in counters) }}
{% endmacro %}


{% macro partition_by(keys) -%}
    {%- for key in keys -%}
        {{ 'PARTITION BY ' if loop.first else ', ' }}
        {{- key if sqlmetrics.is_plain_key(key) else sqlmetrics.spell('partition_key', key) }}
    {%- endfor -%}
{%- endmacro %}


{% macro over(keys, order='') -%}
    OVER ({{ sqlmetrics.partition_by(keys) }}{% if order %}{{ ' ' if keys }}ORDER BY {{ order }}{% endif %})
{%- endmacro %}


{# The value in the window's previous row, a later row and the frame's first row. NULL where there is no such row. #}
{% macro lag(value) -%}
    lag({{ sqlmetrics.spell('nullable', value) }})
{%- endmacro %}


{% macro lead(value, rows=1) -%}
    lead({{ sqlmetrics.spell('nullable', value) }}{% if rows > 1 %}, {{ rows }}{% endif %})
{%- endmacro %}


{% macro first_value(value) -%}
    {{ sqlmetrics.spell('first_value', value) }}
{%- endmacro %}


{% macro running_sum(value, keys, order, whole=false) -%}
    {%- set so_far %}{{ order }} ROWS UNBOUNDED PRECEDING{% endset -%}
    {{ sqlmetrics.window_sum(value, sqlmetrics.over(keys, so_far), whole) }}
{%- endmacro %}


{# A sum over a window. It can be faster if the doubles are known to be `whole` numbers. #}
{% macro window_sum(value, window, whole) -%}
    {%- if whole -%}
        {{ sqlmetrics.spell('whole_sum', value, window) }}
    {%- else -%}
        sum({{ value }}) {{ window }}
    {%- endif -%}
{%- endmacro %}


{# A join condition under which a NULL group matches itself. #}
{% macro same_keys(keys, left, right) -%}
    {{ 'TRUE' if not keys }}
    {%- for key in keys -%}
        {{ ' AND ' if not loop.first }}
        {%- if sqlmetrics.is_plain_key(key) -%}
            {{ left }}.{{ key }} = {{ right }}.{{ key }}
        {%- else -%}
            {{ sqlmetrics.spell('same', left ~ '.' ~ key, right ~ '.' ~ key) }}
        {%- endif -%}
    {%- endfor -%}
{%- endmacro %}


{# A select list from a mapping of names to expressions. #}
{% macro named(expressions) -%}
    {%- for name, expression in expressions.items() -%}
        {{ ', ' if not loop.first }}{{ expression }} AS {{ name }}
    {%- endfor -%}
{%- endmacro %}


{% macro summed(columns) -%}
    {% for column in columns %}{{ ', ' if not loop.first }}sum({{ column }}) AS {{ column }}{% endfor %}
{%- endmacro %}


{# The mean of `value` where it is not NULL, weighted by the column `mass`. #}
{% macro weighted_mean(value, mass='mass') -%}
    sum({{ mass }} * {{ value }}) / sum(CASE WHEN {{ value }} IS NOT NULL THEN {{ mass }} END)
{%- endmacro %}


{% macro positions(items) %}
    {{ return(range(1, (items | length) + 1) | list) }}
{% endmacro %}


{# A small table written into the query. `rows` hold SQL values, of one type in each column; a bare NULL is text. #}
{% macro literal_table(columns, rows) -%}
    (
        {% if sqlmetrics.engine().has_values %}
        SELECT * FROM (VALUES
            {% for row in rows %}
            ({{ row | join(', ') }}){{ ',' if not loop.last }}
            {% endfor %}
        ) AS given ({{ columns | join(', ') }})
        {% elif sqlmetrics.engine().unnests_structs %}
        SELECT * FROM UNNEST([
            {% for row in rows %}
            {% set first = loop.first %}
            STRUCT(
                {%- for cell in row -%}
                    {{ ', ' if not loop.first }}{{ sqlmetrics.text(cell) if cell == 'NULL' else cell }}
                    {%- if first %} AS {{ columns[loop.index0] }}{% endif -%}
                {%- endfor -%}
            ){{ ',' if not loop.last }}
            {% endfor %}
        ])
        {% else %}
        SELECT
            {% for cell in rows[0] %}
            {{ cell }} AS {{ columns[loop.index0] }}{{ ',' if not loop.last }}
            {% endfor %}
        {% for row in rows[1:] %}
        UNION ALL SELECT {{ row | join(', ') }}
        {% endfor %}
        {% endif %}
    ) AS given
{%- endmacro %}


{# From 2^53 up every double is whole, and Spark's floor() would overflow. #}
{% macro is_integral(number) -%}
    (abs({{ number }}) > 9e15 OR {{ number }} = floor({{ number }}))
{%- endmacro %}
