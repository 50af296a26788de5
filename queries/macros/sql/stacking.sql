{# Turning columns into rows. #}

{# One row for each of `positions` from every row of `rows`. The caller gives each column's value at a position. #}
{% macro stack(rows, carried, positions, columns) %}
{% set style, value = sqlmetrics.engine().stack, caller %}
    SELECT {{ sqlmetrics.leading(carried) }}
    {% if style == 'inline' and positions | length > 1 %}
        inline(array(
            {% for position in positions %}
            struct(
                {% for column in columns %}
                {{ value(position, column) }} AS {{ column }}{{ ',' if not loop.last }}
                {% endfor %}
            ){{ ',' if not loop.last }}
            {% endfor %}
        ))
    {% else %}
        {% for column in columns %}
        {% if positions | length == 1 %}
        {{ value(positions[0], column) }} AS {{ column }}{{ ',' if not loop.last }}
        {% elif style == 'array_join' %}
        sm_stacked{{ loop.index }} AS {{ column }}{{ ',' if not loop.last }}
        {% elif style == 'unnest' %}
        unnest(ARRAY[
            {% for position in positions %}
            {{ value(position, column) }}{{ ',' if not loop.last }}
            {% endfor %}
        ]) AS {{ column }}{{ ',' if not loop.last }}
        {% else %}
        CASE sm_stack.i
            {% for position in positions %}
            WHEN {{ loop.index }} THEN {{ value(position, column) }}
            {% endfor %}
        END AS {{ column }}{{ ',' if not loop.last }}
        {% endif %}
        {% endfor %}
    {% endif %}
    FROM {{ rows }}
    {% if style == 'case' and positions | length > 1 %}
    CROSS JOIN {{ sqlmetrics.spell('series', positions | length) }} AS sm_stack
    {% elif style == 'array_join' and positions | length > 1 %}
    ARRAY JOIN
        {% for column in columns %}
        [
            {% for position in positions %}
            {{ value(position, column) }}{{ ',' if not loop.last }}
            {% endfor %}
        ] AS sm_stacked{{ loop.index }}{{ ',' if not loop.last }}
        {% endfor %}
    {% endif %}
{% endmacro %}


{# The caller's value at the one of the ascending `positions` that `index` holds, found eight at a time. #}
{% macro pick(index, positions) -%}
    {%- set value = caller -%}
        CASE
            {% for part in positions | batch(8) %}
            WHEN {{ index }} <= {{ part[(part | length) - 1] }} THEN CASE {{ index }}
                {% for position in part %}
                WHEN {{ position }} THEN {{ value(position) }}
                {% endfor %}
            END
            {% endfor %}
        END
{%- endmacro %}
