{# Snowflake folds a plain name to upper case, so quote() writes the name age as "AGE". A column that was created as
   "age", as pandas does it, is read through a copy named "AGE". The user's SQL can then call it by either name. #}

{# Those of a table's `stored` column names that need a copy. #}
{% macro copied_names(stored) %}
    {% set copied = [] %}
    {% for name in stored if name != name | upper and name | upper not in stored %}
        {% if sqlmetrics.quote(name) == sqlmetrics.quote(name | upper) %}
            {% do copied.append(name) %}
        {% endif %}
    {% endfor %}
    {{ return(copied) }}
{% endmacro %}


{# For a FROM clause: a table with the copies of these columns. It keeps its name, by which SQL may call it. #}
{% macro with_copies(table, copied) -%}
    {%- if copied -%}
    {%- set names = modules.re.findall('(?:"(?:[^"]|"")+"|\\w+)$', table | string) -%}
    (
        SELECT *,
            {% for name in copied %}
            "{{ name }}" AS {{ sqlmetrics.quote(name) }}{{ ',' if not loop.last }}
            {% endfor %}
        FROM {{ table }}
    ) AS {{ names[0] if names else 'source_rows' }}
    {%- else -%}
    {{ table }}
    {%- endif -%}
{%- endmacro %}


{# The columns of a call's table that have a copy. Python attaches them to the table, and dbt looks them up. #}
{% macro copies_in(table) %}
    {% if not sqlmetrics.engine().folds_upper %}
        {{ return([]) }}
    {% elif table is string %}
        {{ return(table.copied if table.copied is defined else []) }}
    {% elif not execute or table.is_cte %}
        {{ return([]) }}
    {% endif %}
    {{ return(sqlmetrics.copied_names(adapter.get_columns_in_relation(table) | map(attribute='name') | list)) }}
{% endmacro %}


{# A call's table in a FROM clause. One that Python has opened on a connection is so already. #}
{% macro readable(table) -%}
    {%- if sqlmetrics.engine().folds_upper and table is not string -%}
        {{ sqlmetrics.with_copies(table, sqlmetrics.copies_in(table)) }}
    {%- elif sqlmetrics.engine().views_inherit and not (table is string and table.given is defined and table.given) -%}
        {{ sqlmetrics.as_in_session(table, sqlmetrics.dbt_session()) }}
    {%- else -%}
        {{ table }}
    {%- endif -%}
{%- endmacro %}


{# Follows the * that gives a table's own columns in a result. #}
{% macro without_copies(table) -%}
    {%- for name in sqlmetrics.copies_in(table) -%}
        {{ ' EXCLUDE (' if loop.first }}{{ sqlmetrics.quote(name) }}{{ ')' if loop.last else ', ' }}
    {%- endfor -%}
{%- endmacro %}
