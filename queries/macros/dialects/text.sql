{# Names and values written as SQL. #}

{# A name as an identifier. Where plain names fold to upper case, a plain lower-case name means the folded one. #}
{% macro quote(name) -%}
    {%- set engine = sqlmetrics.engine() -%}
    {%- set folds = engine.folds_upper and modules.re.fullmatch('[a-z_][a-z0-9_]*', name) -%}
    {{ engine.quote }}{{ sqlmetrics.escaped(name | upper if folds else name, engine.name_escapes) }}{{ engine.quote }}
{%- endmacro %}


{% macro literal(value) -%}
    '{{ sqlmetrics.escaped(value | string, sqlmetrics.engine().escapes) }}'
{%- endmacro %}


{% macro escaped(text, escapes) -%}
    {{ sqlmetrics.escaped(text | replace(escapes[0][0], escapes[0][1]), escapes[1:]) if escapes else text }}
{%- endmacro %}


{# Stops the writing of a query, with a message for the user. #}
{% macro refuse(message) -%}
    {{ exceptions.raise_compiler_error('sqlmetrics: ' ~ message) }}
{%- endmacro %}


{# A double. Without an exponent, most engines would read a decimal. #}
{% macro float_literal(number) -%}
    {%- set text = number | string -%}
    {%- if 'inf' in text -%}
        {{ text | replace('inf', sqlmetrics.spell('infinity')) }}
    {%- else -%}
        {{ text }}{{ 'e0' if 'e' not in text }}
    {%- endif -%}
{%- endmacro %}


{# The date that is `days` after the start of 1970, counted in eras of 400 years whose years start in March. #}
{% macro date_literal(days) -%}
    {%- set era, of_era = (days + 719468) // 146097, (days + 719468) % 146097 -%}
    {%- set year = (of_era - of_era // 1460 + of_era // 36524 - of_era // 146096) // 365 -%}
    {%- set of_year = of_era - (365 * year + year // 4 - year // 100) -%}
    {%- set month = (5 * of_year + 2) // 153 -%}
    {%- set day = of_year - (153 * month + 2) // 5 + 1 -%}
    {%- set text = '%04d-%02d-%02d' | format(era * 400 + year + month // 10, (month + 2) % 12 + 1, day) -%}
    {{ sqlmetrics.spell('date_literal', sqlmetrics.literal(text)) }}
{%- endmacro %}
