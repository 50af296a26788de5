{# Finding a value's slot in bins that only the query knows. A feature's bins become a few arrays. #}

{# Aggregates over the bins (with their feature_list() columns) that meet `condition`. `how` has `single` (a feature
   may be a 32-bit float), `alike` (each is known to have the type of its bins), `fractional` (a special code may have
   decimals), `words`, `numbers` and `most_edges`. #}
{% macro lookup_columns(how, condition='', suffix='') -%}
    {%- set own %}{% if condition %}{{ condition }} AND {% endif %}{% endset -%}
    {%- set exact %}{{ own }}kind IN ('category', 'special'){% endset -%}
    {%- set inner %}{{ own }}kind = 'range' AND slot > 1{% endset -%}
    {%- set widened -%}
        CASE WHEN kind = 'special' AND type IS NOT NULL
            THEN {{ sqlmetrics.as_widened('sm_exact') }} ELSE sm_exact END
    {%- endset -%}
        CAST(count(CASE WHEN {{ own }}kind = 'range' THEN 1 END) AS BIGINT) AS sm_ranges{{ suffix }},
        min(CASE WHEN {{ own }}kind IN ('other', 'unseen') THEN slot END) AS sm_other{{ suffix }},
        min(CASE WHEN {{ own }}kind = 'missing' THEN slot END) AS sm_missing{{ suffix }}
        {%- if how.words %},
        {{ sqlmetrics.spell('array_of', 'value', 'slot', exact) }} AS sm_texts{{ suffix }},
        {{ sqlmetrics.spell('array_of', 'trim(value)', 'slot', exact) }} AS sm_words{{ suffix }},
        min(CASE WHEN {{ exact }} AND value = '' THEN feature END) AS sm_emptied{{ suffix }}
        {%- endif %}
        {%- if how.numbers or not how.alike %},
        {{ sqlmetrics.spell('array_of', 'sm_edge', 'slot', inner) }} AS sm_edges{{ suffix }},
        {{ sqlmetrics.spell('array_of', 'sm_exact', 'slot', exact) }} AS sm_numbers{{ suffix }}
        {%- endif %}
        {%- if how.numbers and how.fractional %},
        {{ sqlmetrics.spell('array_of', widened, 'slot', exact) }} AS sm_widened{{ suffix }}
        {%- endif %}
        {%- if not how.alike %},
        min(CASE WHEN {{ own }}slot = 1
            THEN 'feature "' || feature || '" is ' || CASE sm_type WHEN 'text' THEN '' ELSE 'a ' END || sm_type
        END) AS sm_name{{ suffix }},
        max(CASE WHEN {{ own }}kind IN ('range', 'category') THEN CASE
            WHEN sm_type <> 'text' OR type IN ('number', 'boolean') OR sm_by_meaning = 1 OR kind = 'range' THEN 1
        END END) AS sm_loose{{ suffix }},
        nullif(min(CASE WHEN {{ own }}kind IN ('range', 'category') THEN CASE
            WHEN type <> sm_type AND (type IN ('date', 'duration') OR sm_type IN ('date', 'duration')) THEN type
            WHEN sm_type = 'text' OR kind = 'range' OR {{ sqlmetrics.has_number('sm_exact', 'float') }} THEN ''
            ELSE 'text'
        END END), '') AS sm_misfit{{ suffix }}
        {%- endif %}
{%- endmacro %}


{# The step `name`: `bins` beside their `features`, with the numbers that lookup_columns() needs. #}
{% macro typed_bins(name, bins, features, how, more='') %}
{% set rounded = 'sm_single AND NOT sm_worded AND type IS NOT NULL' %}
-- The bins, with each edge and value as a number{{ ' at the precision of its column' if how.single }}
{{ name }}{{ '_meant' if how.single }} AS (
    SELECT b.*, {{ more }}feature, sm_type, sm_worded, sm_single,
        lower AS {{ 'sm_bound' if how.single else 'sm_edge' }},
        coalesce({{ sqlmetrics.meant_number('value') }},
            {{ sqlmetrics.number('NaN') }}) AS {{ 'sm_meant' if how.single else 'sm_exact' }}
    FROM {{ bins }} AS b
    JOIN {{ features }} AS f ON f.sm_feature = b.sm_feature
),
{% if how.single %}
-- Rounded for a 32-bit float, except in format 1, which has no type and compares doubles
{{ name }} AS (
    SELECT *,
        {{ sqlmetrics.at_precision('sm_bound', single=rounded) }} AS sm_edge,
        {{ sqlmetrics.at_precision('sm_meant', single=rounded) }} AS sm_exact
    FROM {{ name }}_meant
),
{% endif %}
{% endmacro %}


{# What lookups need to know of the `fields` to be placed. #}
{% macro lookup_needs(fields, alike, most_edges=999, fractional=true) %}
    {{ return({
        'single': sqlmetrics.any_single(fields),
        'alike': alike,
        'most_edges': most_edges,
        'fractional': fractional,
        'words': sqlmetrics.read_as(fields, words=true) | length > 0,
        'numbers': sqlmetrics.read_as(fields, words=false) | length > 0,
    }) }}
{% endmacro %}


{% macro slot_of_number(value, how, suffix='') -%}
    {%- set below = sqlmetrics.edges_below('sm_edges' ~ suffix, value, how.most_edges, how.get('column')) -%}
    CASE WHEN {{ value }} IS NULL OR {{ sqlmetrics.spell('is_nan', value) }} THEN sm_missing{{ suffix }}
            {% if not how.alike %}
            {{ sqlmetrics.when_misfit(suffix) }}
            {% endif %}
            ELSE coalesce(
                sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_numbers' ~ suffix, value) }},
                {% if how.fractional %}
                sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_widened' ~ suffix, value) }},
                {% endif %}
                CASE WHEN sm_ranges{{ suffix }} = 0 THEN sm_other{{ suffix }} ELSE 1 + {{ below }} END
            ) END
{%- endmacro %}


{# Text that no bin spells alike may be a bin's word once it is trimmed, a marker of a missing value, or a bin's number
   if a double can hold that exactly. #}
{% macro slot_of_text(value, how, suffix='') -%}
    {%- set number = sqlmetrics.meant_number(value) -%}
    {%- set message -%}
        sm_name{{ suffix }} || ', such as "' || {{ value }}
                    || '", but its bins are ranges. Cast it to their type.'
    {%- endset -%}
    CASE WHEN {{ value }} IS NULL THEN sm_missing{{ suffix }}
            {% if not how.alike %}
            {{ sqlmetrics.when_misfit(suffix) }}
            {% endif %}
            ELSE coalesce(
                sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_texts' ~ suffix, value) }},
                sm_ranges{{ suffix }}
                    + {{ sqlmetrics.spell('position', 'sm_words' ~ suffix, sqlmetrics.trimmed(value)) }},
                CASE
                    WHEN sm_emptied{{ suffix }} IS NOT NULL AND {{ sqlmetrics.is_easily_lost(value) }}
                    THEN {{ sqlmetrics.lost_category('sm_emptied' ~ suffix, value) }}
                    WHEN {{ sqlmetrics.is_marker(sqlmetrics.folded(value)) }} THEN sm_missing{{ suffix }}
                END,
                {% if not how.alike %}
                CASE WHEN sm_loose{{ suffix }} = 1 AND abs({{ number }}) < 9e15 THEN coalesce(
                    sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_numbers' ~ suffix, number) }},
                    CASE WHEN sm_ranges{{ suffix }} > 0
                        THEN 1 + coalesce({{ sqlmetrics.spell('edges_below', 'sm_edges' ~ suffix, number) }}, 0) END
                )
                {% if how.get('stored') %}
                WHEN sm_unpooled{{ suffix }} IS NOT NULL AND abs({{ number }}) < 9e15
                    AND {{ sqlmetrics.spell('position', 'sm_numbers' ~ suffix, number) }} IS NOT NULL
                THEN {{ sqlmetrics.lost_zeros('sm_unpooled' ~ suffix, value) }}
                {% endif %}
                WHEN sm_ranges{{ suffix }} > 0 THEN {{ sqlmetrics.fail(message) }} END,
                {% endif %}
                sm_other{{ suffix }}
            ) END
{%- endmacro %}


{# Whether pandas or a warehouse's loader reads this text as NULL. A stored row without a value may have had it. #}
{% macro is_easily_lost(text) -%}
    trim({{ text }}) IN ('NA', 'None', 'N/A', 'n/a', '#N/A', '#NA', '<NA>', 'NaN', 'nan', 'NULL', 'null')
{%- endmacro %}


{% macro lost_category(feature, text) -%}
    {%- set message -%}
        'the binning of "' || {{ feature }} || '" has a row without a value, and none for "' || {{ text }}
                        || '", which the tool that loaded it may have read as missing. Load it as it is written.'
    {%- endset -%}
    {{ sqlmetrics.fail(message) }}
{%- endmacro %}


{# Raises that `text` is not stored, though another spelling of its number is. #}
{% macro lost_zeros(feature, text) -%}
    {%- set message -%}
        'the binning of "' || {{ feature }} || '" has no "' || {{ text }}
                        || '", but spells that number in another way, as if a spreadsheet had dropped zeros. '
                        || 'Restore them, or add a row for it.'
    {%- endset -%}
    {{ sqlmetrics.fail(message) }}
{%- endmacro %}


{% macro when_misfit(suffix) -%}
    {%- set message -%}
        sm_name{{ suffix }} || ', but its bins are of the type '
                || sm_misfit{{ suffix }} || '. Cast it to that type.'
    {%- endset -%}
    WHEN sm_misfit{{ suffix }} IS NOT NULL THEN {{ sqlmetrics.fail(message) }}
{%- endmacro %}
