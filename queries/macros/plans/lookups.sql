{# Finding a value's slot in bins that only the query knows. A feature's bins become a few arrays. #}

{# Aggregates over the bins (with their feature_list() columns) that meet `condition`. `how` has `single` (a feature
   may be a 32-bit float), `alike` (each is known to have the type of its bins), `fractional` (a special code may have
   decimals), `words`, `numbers` and `most_edges`. #}
{% macro lookup_columns(how, condition='', suffix='') -%}
    {%- set own = condition ~ ' AND ' if condition else '' -%}
    {%- set exact, ranged = own ~ "kind IN ('category', 'special')", own ~ "kind = 'range'" -%}
    {%- set columns = {
        'sm_ranges': 'count(CASE WHEN ' ~ ranged ~ ' THEN 1 END)',
        'sm_other': 'min(CASE WHEN ' ~ own ~ "kind IN ('other', 'unseen') THEN slot END)",
        'sm_missing': 'min(CASE WHEN ' ~ own ~ "kind = 'missing' THEN slot END)",
    } -%}
    {%- if how.words -%}
        {%- do columns.update({'sm_texts': sqlmetrics.spell('array_of', 'value', 'slot', exact)}) -%}
    {%- endif -%}
    {%- if how.numbers or not how.alike -%}
        {%- do columns.update({
            'sm_edges': sqlmetrics.spell('array_of', 'sm_edge', 'slot', ranged ~ ' AND slot > 1'),
            'sm_numbers': sqlmetrics.spell('array_of', 'sm_exact', 'slot', exact),
        }) -%}
    {%- endif -%}
    {%- if how.numbers and how.fractional -%}
        {%- set widened = "CASE WHEN kind = 'special' AND type IS NOT NULL\n            THEN " ~ sqlmetrics.as_widened('sm_exact') ~ ' ELSE sm_exact END' -%}
        {%- do columns.update({'sm_widened': sqlmetrics.spell('array_of', widened, 'slot', exact)}) -%}
    {%- endif -%}
    {%- if not how.alike -%}
        {%- set filled = 'CASE WHEN ' ~ own ~ "kind IN ('range', 'category') THEN " -%}
        {%- do columns.update({
            'sm_name': 'min(CASE WHEN ' ~ own ~ "slot = 1 THEN 'feature \"' || feature || '\" is ' || CASE sm_type WHEN 'text' THEN '' ELSE 'a ' END || sm_type END)",
            'sm_loose': 'max(' ~ filled ~ "CASE WHEN sm_type <> 'text' OR type IN ('number', 'boolean') OR sm_by_meaning = 1 OR kind = 'range' THEN 1 END END)",
            'sm_misfit': 'nullif(min(' ~ filled ~ "CASE\n            WHEN type <> sm_type AND (type IN ('date', 'duration') OR sm_type IN ('date', 'duration')) THEN type\n"
                ~ "            WHEN sm_type = 'text' OR kind = 'range' OR " ~ sqlmetrics.has_number('sm_exact', 'float') ~ " THEN '' ELSE 'text' END END), '')",
        }) -%}
    {%- endif -%}
    {% for column, aggregate in columns.items() %}{{ ',\n        ' if not loop.first }}{{ aggregate }} AS {{ column }}{{ suffix }}{% endfor %}
{%- endmacro %}


{# The step `name`: `bins` beside their `features`, with the numbers that lookup_columns() needs. #}
{% macro typed_bins(name, bins, features, how, more='') %}
{% set exact = 'coalesce(' ~ sqlmetrics.meant_number('value') ~ ', ' ~ sqlmetrics.number('NaN') ~ ')' %}
-- The bins, with each edge and value as a number{{ ' at the precision of its column' if how.single }}
{{ name }}{{ '_meant' if how.single }} AS (
    SELECT b.*, {{ more }}feature, sm_type, sm_worded, sm_single, lower AS sm_{{ 'bound' if how.single else 'edge' }},
        {{ exact }} AS sm_{{ 'meant' if how.single else 'exact' }}
    FROM {{ bins }} AS b JOIN {{ features }} AS f ON f.sm_feature = b.sm_feature
),
{% if how.single %}
-- Rounded for a 32-bit float, except in format 1, which has no type and compares doubles
{{ name }} AS (
    SELECT *, {{ sqlmetrics.as_stored('sm_bound', 'sm_single AND NOT sm_worded AND type IS NOT NULL') }} AS sm_edge,
        {{ sqlmetrics.as_stored('sm_meant', 'sm_single AND NOT sm_worded AND type IS NOT NULL') }} AS sm_exact
    FROM {{ name }}_meant
),
{% endif %}
{% endmacro %}


{# What lookups need to know of the `fields` to be placed. #}
{% macro lookup_needs(fields, alike, most_edges=999, fractional=true) %}
    {{ return({
        'single': sqlmetrics.any_single(fields), 'alike': alike, 'most_edges': most_edges, 'fractional': fractional,
        'words': sqlmetrics.read_as(fields, true) | length > 0, 'numbers': sqlmetrics.read_as(fields, false) | length > 0,
    }) }}
{% endmacro %}


{% macro slot_of_number(value, how, suffix='') -%}
    CASE WHEN {{ value }} IS NULL OR {{ sqlmetrics.spell('is_nan', value) }} THEN sm_missing{{ suffix }}
            {{ sqlmetrics.when_misfit(suffix) if not how.alike -}}
            ELSE coalesce(sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_numbers' ~ suffix, value) }},
                {{- ' sm_ranges' ~ suffix ~ ' + ' ~ sqlmetrics.spell('position', 'sm_widened' ~ suffix, value) ~ ',' if how.fractional }}
                CASE WHEN sm_ranges{{ suffix }} = 0 THEN sm_other{{ suffix }} ELSE 1 + {{ sqlmetrics.edges_below('sm_edges' ~ suffix, value, how.most_edges, how.get('column')) }} END) END
{%- endmacro %}


{# A word that no bin spells alike may still mean a bin's number, if a double can hold that exactly. #}
{% macro slot_of_text(value, how, suffix='') -%}
    {%- set number = sqlmetrics.meant_number(value) -%}
    CASE WHEN {{ value }} IS NULL THEN sm_missing{{ suffix }}
            {{ sqlmetrics.when_misfit(suffix) if not how.alike -}}
            ELSE coalesce(sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_texts' ~ suffix, value) }},
    {%- if not how.alike %}

                CASE WHEN sm_loose{{ suffix }} = 1 AND abs({{ number }}) < 9e15
                THEN coalesce(sm_ranges{{ suffix }} + {{ sqlmetrics.spell('position', 'sm_numbers' ~ suffix, number) }},
                    CASE WHEN sm_ranges{{ suffix }} > 0 THEN 1 + coalesce({{ sqlmetrics.spell('edges_below', 'sm_edges' ~ suffix, number) }}, 0) END)
                WHEN sm_ranges{{ suffix }} > 0 THEN {{ sqlmetrics.fail('sm_name' ~ suffix ~ " || ', such as \"' || " ~ value ~ "\n                    || '\", but its bins are ranges. Cast it to their type.'") }} END,
    {%- endif %} sm_other{{ suffix }}) END
{%- endmacro %}


{% macro when_misfit(suffix) -%}
    WHEN sm_misfit{{ suffix }} IS NOT NULL THEN {{ sqlmetrics.fail('sm_name' ~ suffix ~ " || ', but its bins are of the type '\n                || sm_misfit" ~ suffix ~ " || '. Cast it to that type.'") ~ '\n            ' }}
{%- endmacro %}


{# How many of the ascending `edges` (an array of at most `most`, or NULL for none) are at or below the value. If that
   is the long expression for a `column` of any type, a plain cast stands in for it where the column is a number. #}
{% macro edges_below(edges, value, most, column=none) -%}
    {%- set search = 'coalesce(' ~ sqlmetrics.spell('edges_below', edges, value) ~ ', 0)' -%}
    {%- if not sqlmetrics.engine().own_plans -%}
        {{ search }}
    {%- elif most <= 9 -%}
        {{ sqlmetrics.bisected(edges, value, 0, 9) }}
    {%- else -%}
        {%- set few = sqlmetrics.bisected(edges, sqlmetrics.double(column), 0, 15) if column else sqlmetrics.bisected(edges, value, 0, 31) -%}
        CASE WHEN {{ sqlmetrics.spell('is_number', column) ~ ' AND ' ~ edges ~ '[16]' if column else edges ~ '[32]' }} IS NULL THEN {{ few }}
                ELSE {{ search }} END
    {%- endif -%}
{%- endmacro %}


{# A binary search written out, which DuckDB runs several times faster than a list function. #}
{% macro bisected(edges, value, low, high) -%}
    {%- set middle = (low + high + 1) // 2 -%}
    {%- if low == high -%}
        {{ low }}
    {%- else -%}
        {{ '\n                ' if high - low > 1 }}CASE WHEN {{ value }} >= {{ edges }}[{{ middle }}] THEN {{ sqlmetrics.bisected(edges, value, middle, high) }} ELSE {{ sqlmetrics.bisected(edges, value, low, middle - 1) }} END
    {%- endif -%}
{%- endmacro %}
