{# When two values are the same. docs/definitions.md states the rule, and every comparison of text goes through here. #}

{# What stands for a missing value in text, in lower case. #}
{% macro missing_markers() %}
    {{ return(['', 'null', 'n/a', '#n/a', 'nan', '<na>', '\\n']) }}
{% endmacro %}


{# A regular expression for the whole of a number in text. #}
{% macro number_pattern() %}
    {{ return('(?i)\\s*[-+]?(inf(inity)?|([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?)\\s*$') }}
{% endmacro %}


{# `text` without outer spaces, with no-break spaces as plain ones, and with accents composed. #}
{% macro trimmed(text) -%}
    {%- if sqlmetrics.engine().is_trimmed -%}
        CASE WHEN {{ sqlmetrics.spell('is_trimmed', text) }} THEN {{ text }}
                ELSE {{ sqlmetrics.spell('trimmed', text) }} END
    {%- else -%}
        {{ sqlmetrics.spell('trimmed', text) }}
    {%- endif -%}
{%- endmacro %}


{# The same in lower case, as it is compared with a code. #}
{% macro folded(text) -%}
    {{ sqlmetrics.lower(sqlmetrics.trimmed(text)) }}
{%- endmacro %}


{# Whether folded() text stands for a missing value. NULL for NULL. #}
{% macro is_marker(folded) -%}
    {{ sqlmetrics.spell('among', folded, sqlmetrics.literals(sqlmetrics.missing_markers())) }}
{%- endmacro %}


{# A quick test that `text` is its own word(), for an engine that has is_trimmed.
   Every marker is empty, or short and has an n. #}
{% macro is_plain_word(text) -%}
    {{ sqlmetrics.spell('is_trimmed', text) }}
                AND (length({{ text }}) > 4 OR strpos(lower({{ text }}), 'n') = 0)
{%- endmacro %}


{# `text` as a category or a key: trimmed(), and NULL if it is missing. #}
{% macro word(text) -%}
        CASE
            {% if sqlmetrics.engine().is_trimmed %}
            WHEN {{ sqlmetrics.is_plain_word(text) }} THEN {{ text }}
            {% endif %}
            WHEN NOT {{ sqlmetrics.is_marker(sqlmetrics.folded(text)) }}
            THEN {{ sqlmetrics.trimmed(text) }}
        END
{%- endmacro %}


{# `text` where `value` is text, else `otherwise`, in the type of `value`. For an engine that reflects types. #}
{% macro if_text(value, text, otherwise) -%}
        CASE
            WHEN typeof({{ value }}) = 'VARCHAR' THEN cast_to_type({{ text }}, {{ value }})
            ELSE {{ otherwise }}
        END
{%- endmacro %}


{# The number that a word means, or NULL. #}
{% macro meant_number(word) -%}
    {%- set bare %}trim({{ word }}){% endset -%}
        CASE lower({{ bare }})
            WHEN 'true' THEN 1
            WHEN 'false' THEN 0
            ELSE {{ sqlmetrics.spell('try_number', bare) }}
        END
{%- endmacro %}


{# One of codes() as folded() text. #}
{% macro code_text(code) -%}
    {%- set text = sqlmetrics.literal(code.text) -%}
    {%- if modules.re.fullmatch('[!-~]([ -~]*[!-~])?', code.text) -%}
        lower({{ text }})
    {%- else -%}
        {{ sqlmetrics.folded(text) }}
    {%- endif -%}
{%- endmacro %}


{# The codes that also match another spelling of their number. A double cannot tell longer numbers apart. #}
{% macro numeric_codes(codes) %}
    {% set found = [] %}
    {% for code in codes if code.number is not none and not modules.re.search('^[^.]*[0-9]{16}', code.text) %}
        {% do found.append(code) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{# The one of `results` whose key equals `value`, else `otherwise` or NULL. All are SQL, and no result is NULL. #}
{% macro picked(value, keys, results, otherwise=none) -%}
    {%- if sqlmetrics.engine().picked and otherwise -%}
        coalesce({{ sqlmetrics.spell('picked', value, keys | join(', '), results | join(', ')) }},
            {{ otherwise }})
    {%- elif sqlmetrics.engine().picked -%}
        {{ sqlmetrics.spell('picked', value, keys | join(', '), results | join(', ')) }}
    {%- else -%}
        CASE {{ value }}
            {% for key in keys %}
            WHEN {{ key }} THEN {{ results[loop.index0] }}
            {% endfor %}
            {% if otherwise %}
            ELSE {{ otherwise }}
            {% endif %}
        END
    {%- endif -%}
{%- endmacro %}


{% macro literals(texts) -%}
    {% for text in texts %}{{ ', ' if not loop.first }}{{ sqlmetrics.literal(text) }}{% endfor %}
{%- endmacro %}
