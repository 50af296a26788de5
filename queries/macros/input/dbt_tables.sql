{# What dbt can look up about a ref() or a source(). Any other way in gives a table as a string. #}

{# Whether dbt only wants to see a query's shape: it is parsing, or compiling before the table is built. That query
   is never run, so nothing about the table need be known and nothing unknown is refused. #}
{% macro is_unbuilt(table) %}
    {% if execute is not defined or table is none %}
        {{ return(false) }}
    {% elif not execute %}
        {{ return(true) }}
    {% endif %}
    {{ return(flags.WHICH in ['compile', 'generate'] and table is not string and not table.is_cte
        and not adapter.get_columns_in_relation(table)) }}
{% endmacro %}


{# The rows of a small stored table, each a dict of text or none by lower-case column name; or none where they cannot be
   read. They are all read under --empty and --sample too, since they decide the result's columns. #}
{% macro stored_rows(table) %}
    {% if table is string %}
        {{ return(table.rows if table.rows is defined else none) }}
    {% elif table.is_cte or sqlmetrics.is_unbuilt(table) %}
        {{ return(none) }}
    {% endif %}
    {% if target.type == 'clickhouse' %}
        {{ sqlmetrics.check_seeded(table) }}
    {% endif %}
    {% set found = run_query('SELECT * FROM ' ~ table.render()) %}
    {% set rows = [] %}
    {% for cells in found.rows %}
        {% set row = {} %}
        {% for name in found.column_names %}
            {% set cell = cells[loop.index0] %}
            {% set text = cell | string | lower if cell is boolean else cell | string %}
            {% set column = name | trim | lower %}
            {% set text = text | trim | lower if column in ['kind', 'type'] else text %}
            {% do row.update({column: none if cell is none else text}) %}
        {% endfor %}
        {% do rows.append(row) %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}


{# Unless told otherwise, dbt-clickhouse loads a seed's empty cell as 0 and its fractions as 32-bit floats, which would
   move a bin's edges. #}
{% macro check_seeded(table) %}
    {% for column in adapter.get_columns_in_relation(table) %}
        {% set is_bound = column.name | lower in ['lower', 'upper'] %}
        {% if (is_bound and not column.is_nullable) or column.dtype == 'Float32' %}
            {{ sqlmetrics.refuse(
                'the column "' ~ column.name ~ '" of ' ~ table.identifier ~ ' is ' ~ column.data_type
                ~ ', which loses digits or empty cells. Give it the type Nullable(Float64): in a seed, by column_types.'
            ) }}
        {% endif %}
    {% endfor %}
{% endmacro %}
