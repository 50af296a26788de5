{# A label from a loan's dates: 1 if it defaulted within `months` of opening, else 0, and NULL until it is that old at
   the end of `as_of`. `opened` and `defaulted` are columns, whose types `source` or `types` may tell. #}
{% macro outcome(opened, defaulted, months=12, as_of=none, time_zone=none, source=none, types=none) -%}
    {%- set table = '' if source is none else source -%}
    {%- set sample = {'source': table, 'declared': types, 'types': sqlmetrics.column_types(table, types)} -%}
    {{- sqlmetrics.check_count('months', months, low=1, high=1200) -}}
    {%- if as_of is none -%}
        {{ sqlmetrics.refuse('outcome needs as_of: the last day on which defaults are known, such as 2025-12-31.') }}
    {%- endif -%}
    {{ sqlmetrics.matured_label(
        sample, opened, defaulted,
        months=months | int, as_of=sqlmetrics.given_date('as_of', as_of | string), time_zone=time_zone
    ) }}
{%- endmacro %}


{# outcome() as a DuckDB macro, which checks its arguments as it runs. #}
{% macro duckdb_outcome() %}
{% set label = sqlmetrics.matured_label(
    {'source': '', 'types': {}}, sqlmetrics.sql('opened'), sqlmetrics.sql('defaulted'),
    months='CAST(months AS INTEGER)', as_of='CAST(as_of AS DATE)', time_zone='sm zone'
) %}
CREATE OR REPLACE MACRO outcome(opened, defaulted, months := 12, as_of := NULL, time_zone := 'UTC')
AS CASE
    WHEN as_of IS NULL
    THEN error('sqlmetrics: outcome needs as_of: the last day on which defaults are known, such as 2025-12-31.')
    WHEN NOT coalesce(months BETWEEN 1 AND 1200 AND months = floor(months), FALSE)
    THEN error(concat('sqlmetrics: months is ', months, '. Give a whole number from 1 to 1,200.'))
    ELSE {{ label | replace("'sm zone'", 'time_zone') }}
END
{% endmacro %}


{# outcome(), where `months` and `as_of` are SQL.

   The window ends on the same day of the month, or on a month's last day if the loan opened on one. #}
{% macro matured_label(sample, opened, defaulted, months, as_of, time_zone) -%}
    {%- set type, value = sqlmetrics.type_of(sample, defaulted), sqlmetrics.column_sql(defaulted) -%}
    {%- set reflected = type is none and sqlmetrics.engine().reflects_types -%}
    {%- set is_flag = type in ['boolean', 'whole', 'decimal', 'float', 'float32'] -%}
    {%- set types = [sqlmetrics.type_of(sample, opened), type] -%}
    {%- if time_zone is not none and 'zoned' not in types and none not in types -%}
        {{ sqlmetrics.idle('time_zone', 'on dates without a zone', 'Give timestamps that have one') }}
    {%- endif -%}
    {%- set start = sqlmetrics.loan_day(sample, opened, time_zone) -%}
    {%- set from_next_day = sqlmetrics.later(sqlmetrics.later(start, 1, 'DAY'), months, 'MONTH') -%}
    {%- set window_end -%}
        greatest({{ sqlmetrics.later(start, months, 'MONTH') }},
                {{ sqlmetrics.later(from_next_day, -1, 'DAY') }})
    {%- endset -%}
    {%- set text = sqlmetrics.text(value) -%}
    {%- set called %}'"' || {{ sqlmetrics.literal(sqlmetrics.column_name(defaulted)) }} || '"'{% endset -%}
    {%- set no_flag -%}
        {{ called }} || ' has the value "' || {{ text }}
                    || '". Give the date of default, or a flag that is 0, 1, true or false.'
    {%- endset -%}
    {%- set by_flag -%}
        CASE
                WHEN {{ sqlmetrics.label_in(value, type, sqlmetrics.codes(0)) }} THEN 0
                WHEN NOT {{ sqlmetrics.label_in(value, type, sqlmetrics.codes(1)) }}
                THEN {{ sqlmetrics.fail(no_flag) }}
                WHEN {{ sqlmetrics.label_in(value, type, sqlmetrics.codes(1)) }} THEN 1
            END
    {%- endset -%}
        CASE
            WHEN NOT coalesce({{ window_end }} <= {{ as_of }}, FALSE) THEN NULL
            {% if is_flag %}
            ELSE {{ by_flag }}
            {% else %}
            {% set day = sqlmetrics.loan_day(sample, defaulted, time_zone) %}
            {% set to_last_month %}-extract(DAY FROM {{ start }}){% endset %}
            {% set too_early -%}
                'a loan that opened on ' || {{ sqlmetrics.text(start) }} || ' has the default date ' || {{ text }}
                    || ', in an earlier month. Correct its dates, or filter it out.'
            {%- endset %}
            {% if reflected %}
            WHEN {{ sqlmetrics.spell('is_numeric', value) }} OR typeof({{ value }}) = 'BOOLEAN'
            THEN {{ by_flag }}
            {% endif %}
            WHEN {{ day }} <= {{ sqlmetrics.later(start, to_last_month, 'DAY') }}
            THEN {{ sqlmetrics.fail(too_early) }}
            WHEN {{ day }} <= {{ window_end }} THEN 1
            ELSE 0
            {% endif %}
        END
{%- endmacro %}


{# The day that a column holds. Text must start with a date such as 2025-12-31: any other order is a guess. #}
{% macro loan_day(sample, column, time_zone) -%}
    {%- set type, value = sqlmetrics.type_of(sample, column), sqlmetrics.column_sql(column) -%}
    {%- set text = sqlmetrics.text(value) -%}
    {%- set no_date -%}
        '"' || {{ sqlmetrics.literal(sqlmetrics.column_name(column)) }} || '" has the value "' || {{ text }}
                    || '", which is no date such as 2025-12-31. Cast it to a date, or a flag to a boolean.'
    {%- endset -%}
    {%- set failed = sqlmetrics.fail(no_date) -%}
    {%- if type == 'text' or (type is none and sqlmetrics.engine().reflects_types) -%}
        {%- set instant %}TRY_CAST({{ value }} AS TIMESTAMPTZ){% endset -%}
        {%- set day %}substr(trim({{ text }}), 1, 10){% endset -%}
        {%- set zone = sqlmetrics.zone_of(sample, column, time_zone) -%}
        CASE
                {% if type is none %}
                WHEN {{ sqlmetrics.spell('is_zoned', value) }}
                THEN {{ sqlmetrics.spell('local_date', instant, sqlmetrics.literal(zone)) }}
                WHEN {{ sqlmetrics.spell('is_date', value) }} THEN TRY_CAST({{ value }} AS DATE)
                {% endif %}
                WHEN trim({{ text }}) LIKE '____-__-__%' THEN {{ sqlmetrics.spell('text_date', day) }}
                WHEN NOT {{ sqlmetrics.is_marker(sqlmetrics.folded(text)) }}
                THEN {{ sqlmetrics.date(sqlmetrics.text(failed)) }}
            END
    {%- elif type == 'empty' -%}
        {{ sqlmetrics.date('NULL') }}
    {%- elif type not in [none, 'date', 'timestamp', 'zoned'] -%}
        {{ sqlmetrics.refuse('"' ~ sqlmetrics.column_name(column) ~ '" is ' ~ type ~ ', not a date. Cast it to one.') }}
    {%- else -%}
        {{ sqlmetrics.date_of(sample, column, value, none if type == 'timestamp' else time_zone) }}
    {%- endif -%}
{%- endmacro %}
