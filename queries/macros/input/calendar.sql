{# Periods as consecutive whole numbers, so that a distance in time is a subtraction. #}

{% macro month_number(day) -%}
    CAST(extract(YEAR FROM {{ day }}) * 12 + extract(MONTH FROM {{ day }}) - 1 AS INTEGER)
{%- endmacro %}


{# The number of the period that holds the date `day`. Weeks are counted from a Monday. #}
{% macro period_number(day, every) -%}
    {%- if every == 'month' -%}
        {{ sqlmetrics.month_number(day) }}
    {%- elif every in ['quarter', 'year'] -%}
        {%- set months = 3 if every == 'quarter' else 12 -%}
        CAST(floor({{ sqlmetrics.month_number(day) }} / {{ sqlmetrics.double(months) }}) AS INTEGER)
    {%- else -%}
        {{ sqlmetrics.check_choice('every', every, ['day', 'week', 'month', 'quarter', 'year']) -}}
        CAST(floor(({{ sqlmetrics.spell('seconds', day) }} / 86400 + 3) / {{ 7 if every == 'week' else 1 }}) AS INTEGER)
    {%- endif -%}
{%- endmacro %}


{# The date `count` days or months after `day`. `unit` is DAY or MONTH. #}
{% macro later(day, count, unit) -%}
    {{ sqlmetrics.spell('later', day, count, unit) }}
{%- endmacro %}


{# The date `count` periods after `day`. #}
{% macro periods_later(day, count, every) -%}
    {%- set length = 7 if every == 'week' else 3 if every == 'quarter' else 12 if every == 'year' else 1 -%}
    {%- set units %}({{ count }}) * {{ length }}{% endset -%}
    {{ sqlmetrics.later(day, units, 'DAY' if every in ['day', 'week'] else 'MONTH') }}
{%- endmacro %}


{# The argument `name`, which is text such as 2025-12-31, as {month, is_last}: the number of its month, and whether it
   is that month's last day. #}
{% macro read_date(name, text) %}
    {% set year, month, day = text[:4] | int, text[5:7] | int, text[8:] | int %}
    {% set leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0) %}
    {% set days = (29 if leap else 28) if month == 2 else 30 if month in [4, 6, 9, 11] else 31 %}
    {% set malformed = not modules.re.fullmatch('[0-9]{4}-[0-9]{2}-[0-9]{2}', text) %}
    {% if malformed or year < 1 or month < 1 or month > 12 or day < 1 or day > days %}
        {{ sqlmetrics.refuse(name ~ ' is "' ~ text ~ '". Give a date such as 2025-12-31.') }}
    {% endif %}
    {{ return({'month': year * 12 + month - 1, 'is_last': day == days}) }}
{% endmacro %}


{# The same argument as SQL. #}
{% macro given_date(name, text) -%}
    {%- do sqlmetrics.read_date(name, text) -%}
    {{ sqlmetrics.spell('date_literal', sqlmetrics.literal(text)) }}
{%- endmacro %}


{# The number of the last month that is over at the end of the day `as_of`. #}
{% macro last_full_month(as_of) %}
    {% set day = sqlmetrics.read_date('as_of', as_of) %}
    {{ return(day.month - (0 if day.is_last else 1)) }}
{% endmacro %}
