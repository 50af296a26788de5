{# Dates and periods, whatever the time zone of the machine or the connection. #}

{# The zone in which a column's instants are read: `time_zone`, else the column's own, else UTC. #}
{% macro zone_of(sample, column, time_zone) %}
    {% set zones = sample.source.zones if sample.source is string and sample.source.zones is defined else {} %}
    {% set own = zones.get(sqlmetrics.column_name(column), 'UTC') if zones else 'UTC' %}
    {{ return(own if time_zone is none else time_zone) }}
{% endmacro %}


{# The date of `value`, which holds a `column` of the sample. #}
{% macro date_of(sample, column, value, time_zone=none) -%}
    {%- set type = sqlmetrics.type_of(sample, column) -%}
    {%- set zone = sqlmetrics.zone_of(sample, column, time_zone) -%}
    {%- set local = sqlmetrics.spell('local_date', value, sqlmetrics.literal(zone)) -%}
    {%- if type == 'date' -%}
        {{ value }}
    {%- elif type == 'zoned' and time_zone is none and sqlmetrics.engine().dates_itself -%}
        {{ sqlmetrics.date(value) }}
    {%- elif type == 'zoned' and zone == 'UTC' -%}
        {{ sqlmetrics.spell('utc_date', value, local) }}
    {%- elif type is none and sqlmetrics.engine().is_zoned -%}
        CASE
            WHEN {{ sqlmetrics.spell('is_zoned', value) }} THEN {{ local }}
            ELSE {{ sqlmetrics.date(value) }}
        END
    {%- elif type == 'zoned' or (type is none and time_zone is not none) -%}
        {{ local }}
    {%- elif type == 'timestamp' and time_zone is not none -%}
        {%- set when %}on "{{ sqlmetrics.column_name(column) }}", whose timestamps have no zone{% endset -%}
        {{ sqlmetrics.idle('time_zone', when, 'Give them the zone in which they were recorded') }}
    {%- elif type in [none, 'timestamp', 'empty'] -%}
        {{ sqlmetrics.date(value) }}
    {%- else -%}
        {{ sqlmetrics.refuse('"' ~ sqlmetrics.column_name(column) ~ '" is ' ~ type
            ~ ', not a date, so it cannot be cut into periods. Cast it to a date.') }}
    {%- endif -%}
{%- endmacro %}


{# The first day of the period that holds the date, or without `every` the value itself. A week starts on Monday. #}
{% macro period_of(sample, column, value, every, time_zone=none) -%}
    {%- if every is none -%}
        {{ value }}
    {%- else -%}
        {%- set day = sqlmetrics.date_of(sample, column, value, time_zone) -%}
        {{ sqlmetrics.check_choice('every', every, ['day', 'week', 'month', 'quarter', 'year']) -}}
        {%- if every == 'week' -%}
            {{ sqlmetrics.spell('week', day) }}
        {%- else -%}
            {{ sqlmetrics.spell('period', day, every, every | upper) }}
        {%- endif -%}
    {%- endif -%}
{%- endmacro %}
