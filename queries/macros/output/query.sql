{# A whole query: the header, then the steps and the result that the caller writes. Table macros, whose text nobody
   reads, are not tidied. #}
{% macro query(function, given) -%}
    {{- sqlmetrics.check_idle(given) -}}
    {%- set sql -%}
{{ sqlmetrics.header(function, given) }}
{{ caller() }}
    {%- endset -%}
    {%- set sql = sqlmetrics.with_settings(sql) if sqlmetrics.engine().settings else sql -%}
    {{ sqlmetrics.tidy(sql) if var('sqlmetrics_header', true) else sql }}
{%- endmacro %}


{# A query with the dialect's settings. Nothing may follow them, and dbt adds a LIMIT or a model's own settings to the
   end of a query, so there they close a subquery. #}
{% macro with_settings(sql) %}
{% set is_nested = execute is defined and sqlmetrics.engine().settings %}
{{ 'SELECT * FROM (' if is_nested }}
{{ sql }}
{% for setting in sqlmetrics.engine().settings %}
{{ 'SETTINGS' if loop.first else '   ' }} {{ setting }}{{ ',' if not loop.last }}
{% endfor %}
{{ ') AS sm_result' if is_nested }}
{% endmacro %}


{# The one rule of layout: no blank lines, and no spaces at the end of a line. Quotes and comments stay as they are.

   Some text has an end that this cannot be sure of, so from there on nothing is changed. In the order of `unsure`:
   a dollar quote, a comment whose line ends in a backslash, a comment within a comment, and by dialect triple quotes,
   a raw string, and a comment that starts with # or //. So it is too with a quote that no pattern in `kept` closes. #}
{% macro tidy(sql) -%}
    {%- set engine = sqlmetrics.engine() -%}
    {%- set unsure = ['\\$[^\\s$]*\\$', '--[^\\r\\n]*\\\\[\\r\\n]', '/\\*(?:[^*]|\\*+[^*/])*?/\\*'] -%}
    {%- set kept = ['--[^\\r\\n]*', '/\\*.*?\\*/'] -%}
    {%- for mark in ["'", '"', '`'] -%}
        {%- do kept.append('Q(?:[^Q\\\\]|\\\\[^Q])*Q' | replace('Q', mark)) -%}
    {%- endfor -%}
    {%- if engine.quote == '`' -%}
        {%- do unsure.extend(["'''", '"""', "\\b[rR]'[^']*\\\\'"]) -%}
    {%- endif -%}
    {%- if ['\\', '\\\\'] in engine.escapes -%}
        {%- do unsure.extend(['#', '//']) -%}
        {%- do kept.append("'(?:[^'\\\\]|\\\\.)*'") -%}
    {%- endif -%}
    {%- set pattern -%}
        (?s)((?:{{ unsure | join('|') }}).*|{{ kept | join('|') }}|['"`].*)|[ \t\n]+(\n)
    {%- endset -%}
    {{ modules.re.sub(pattern, '\\1\\2', sql).lstrip() }}
{%- endmacro %}
