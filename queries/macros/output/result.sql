{# Ends a query. The caller writes the last step's SELECT, which `about` describes, and this returns its `columns`.

   Groups come first under the user's names; one named like a result column gets the suffix _group. `counts` are the
   columns that hold numbers of rows, whole unless weights make them sums, and `flags` are the booleans. `more`
   continues the select list, and `order` the sort. `shown` has SQL to return in place of a column. #}
{% macro result(sample, about, columns, order=[], counts=[], flags=[], more='', shown={}) %}
-- {{ about }}
sm_result AS (
{{ caller() }}
)
SELECT
    {% for column in sample.by %}
    {% set name = sqlmetrics.column_name(column) %}
    sm_g{{ loop.index }} AS {{ sqlmetrics.quote(name ~ ('_group' if name | lower in columns)) }},
    {% endfor %}
    {% for column in columns %}
    {% if column == 'excluded' or (column in counts and not sample.weight) %}
    CAST({{ column }} AS BIGINT) AS {{ column }}{{ more if loop.last else ',' }}
    {% elif column in flags %}
    CAST({{ column }} AS BOOLEAN) AS {{ column }}{{ more if loop.last else ',' }}
    {% elif shown.get(column, column) != column %}
    {{ shown[column] }} AS {{ column }}{{ more if loop.last else ',' }}
    {% else %}
    {{ column }}{{ more if loop.last else ',' }}
    {% endif %}
    {% endfor %}
FROM sm_result
{% if sample.by or order %}
ORDER BY
    {% for column in sample.by %}
    {% set key = sqlmetrics.sort_key(sample, column, 'sm_result.sm_g' ~ loop.index) %}
    {{ key }} NULLS LAST{{ ',' if order or not loop.last }}
    {% endfor %}
    {{ order | join(', ') }}
{% endif %}
{% endmacro %}
