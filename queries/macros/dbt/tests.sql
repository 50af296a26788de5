{# What the generic tests share. #}

{# The rows of `query` for which `condition` is not true, or one empty row if it has none at all. A test has no hooks,
   so it applies the settings itself. #}
{% macro failing(query, condition) %}
{% if execute and sqlmetrics.settings() %}
    {% do run_query(sqlmetrics.settings()) %}
{% endif %}
{% set sql %}
SELECT figures.*
FROM (SELECT 1 AS sm_one) AS one_row
LEFT JOIN (
{{ query }}
) AS figures ON TRUE
WHERE NOT coalesce({{ condition }}, FALSE)
{% endset %}
{{ sqlmetrics.with_settings(sql) }}
{% endmacro %}


{# A test's `source` and `where`, with its other `arguments`. Under a `where`, dbt hands a test the text of a subquery,
   whose columns cannot be looked up; this finds the table among those that the test depends on. #}
{% macro tested(given, arguments) %}
    {% set tables = [] %}
    {% if execute and given is string %}
        {% for node in model.refs %}
            {# dbt Core 2 takes version=none for a version #}
            {% set version = {'version': node.version} if node.version or node.version == 0 else {} %}
            {% do tables.append(ref(node.package, node.name, **version) if node.package
                else ref(node.name, **version)) %}
        {% endfor %}
        {% for names in model.sources %}
            {% do tables.append(source(names[0], names[1])) %}
        {% endfor %}
    {% endif %}
    {% for table in tables if get_where_subquery(table) | string == given %}
        {{ return(dict(arguments, source=table, where=config.get('where'))) }}
    {% endfor %}
    {{ return(dict(arguments, source=given)) }}
{% endmacro %}


{# The name of the column that a test is on. dbt gives it as SQL: in quotes, or in any letter case. #}
{% macro tested_column(table, column_name) %}
    {% if column_name is none %}
        {{ return(none) }}
    {% elif column_name[0] in ['"', '`'] %}
        {% set mark = column_name[0] %}
        {{ return(column_name[1:-1].replace(mark ~ mark, mark)) }}
    {% endif %}
    {{ return(column_name if column_name in sqlmetrics.column_types(table) else column_name | lower) }}
{% endmacro %}


{# The rows of a result of monitor() in which an alarm is current: each segment's latest period, and its latest whose
   outcomes could be judged. --fail-on-alarm looks at the same rows. #}
{% macro current_periods(query, segments, order) %}
{% set latest_first %}{{ order }} DESC{% endset %}
{% set judged %}verdict NOT IN ('no outcomes', 'too few bads', 'outcomes pending'){% endset %}
SELECT *
FROM (
    SELECT monitored.*,
        dense_rank() {{ sqlmetrics.over(segments, latest_first) }} - 1 AS periods_ago,
        {{ judged }} AND rank() {{ sqlmetrics.over(segments + [judged], latest_first) }} = 1 AS latest_judged
    FROM (
{{ query }}
    ) AS monitored
    WHERE period IS NOT NULL
) AS ranked
WHERE periods_ago = 0 OR latest_judged
{% endmacro %}


{# The columns of a function's `query` that hold its groups. result() renames one that is named as a figure is. #}
{% macro result_groups(query, by) %}
    {% set groups = [] %}
    {% for column in sqlmetrics.as_list(by) %}
        {% set name = sqlmetrics.column_name(column) %}
        {% set renamed %}sm_g{{ loop.index }} AS {{ sqlmetrics.quote(name ~ '_group') }}{% endset %}
        {% do groups.append(sqlmetrics.quote(name ~ ('_group' if renamed in query else ''))) %}
    {% endfor %}
    {{ return(groups) }}
{% endmacro %}


{# The columns before `period` in a stored result of monitor(). A table that is not built yet has none. #}
{% macro stored_segments(table) %}
    {% if not execute %}
        {{ return([]) }}
    {% elif table is string or table.is_cte %}
        {{ sqlmetrics.refuse('no_alarm cannot look up the columns of an ephemeral model. Make it a table or a view.') }}
    {% endif %}
    {% set columns = adapter.get_columns_in_relation(table) | map(attribute='name') | list %}
    {% set names = columns | map('lower') | list %}
    {% if names and ('period' not in names or 'verdict' not in names or 'kept_ks' in names) %}
        {{ sqlmetrics.refuse('no_alarm needs score, label and period, unless its model holds a result of monitor.') }}
    {% endif %}
    {% set segments = [] %}
    {% for name in columns %}
        {% if 'period' in names[loop.index:] %}
            {% do segments.append(sqlmetrics.quote(name)) %}
        {% endif %}
    {% endfor %}
    {{ return(segments) }}
{% endmacro %}
