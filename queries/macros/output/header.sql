{% macro version() -%}
    0.3.0
{%- endmacro %}


{# Opens a query: a comment with the function, its arguments and the version, then WITH. Table macros have none. #}
{% macro header(function, given) %}
{% if var('sqlmetrics_header', true) %}
{% set shown -%}
    sqlmetrics {{ sqlmetrics.version() }}: {{ function }}(
    {%- for name, value in given.items() if value is not none -%}
        {{ name }}={{ sqlmetrics.shown_argument(value) }}{{ ', ' if not loop.last }}
    {%- endfor -%}
    )
{%- endset %}
{# Python's, since a password that is wrapped over two lines could not be found again. dbt has none. #}
{% set shown = without_passwords(shown) if without_passwords is defined else shown %}
{# Spark fills in ${name} even in a comment, and continues a comment whose line ends in a backslash. #}
{% set text = shown.replace('${', '$ {').splitlines() | join(' ') %}
{% for line in modules.re.findall('\\S.{0,114}(?: |$)|\\S{1,115}', text) %}
-- {{ '  ' if not loop.first }}{{ line | trim }}{{ ' .' if line.rstrip().endswith('\\') }}
{% endfor %}
{% endif %}
WITH
{%- endmacro %}


{% macro shown_argument(value) -%}
    {%- if value is string and value.rows is defined and value.rows is not none and 'SELECT' in value -%}
        a table of {{ value.rows | length }} rows
    {%- elif value is string and value.given is defined and value.given -%}
        {{ value.given }}
    {%- elif value.is_cte is defined -%}
        {{ value }}
    {%- elif value is mapping and value.keys() | sort == ['name', 'sql'] -%}
        {{ value.sql }} AS {{ value.name }}
    {%- elif value is mapping -%}
        (
        {%- for name, item in value.items() -%}
            {{ name }}: {{ sqlmetrics.shown_argument(item) }}{{ ', ' if not loop.last }}
        {%- endfor -%}
        )
    {%- elif value is sequence and value is not string -%}
        [{% for item in value %}{{ ', ' if not loop.first }}{{ sqlmetrics.shown_argument(item) }}{% endfor %}]
    {%- else -%}
        {{ value | lower if value is boolean else value }}
    {%- endif -%}
{%- endmacro %}
