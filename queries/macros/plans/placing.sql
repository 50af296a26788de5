{# What a stored_binning() has for each row's value, as an expression. With the binning in hand that is a plain CASE.
   Otherwise it is looked up in arrays, which binning_steps() makes and binning_join() puts beside the rows.

   Some engines drop NULL from an array, so 1e300 or '' stands for it. DuckDB keeps it, and its nullif() would place each
   value twice. #}

{% macro binning_steps(stored) %}
{% if not stored.plain %}
{% set how = sqlmetrics.lookup_needs(stored.fields, false) %}
{% set holds_null = sqlmetrics.engine().own_plans %}
{% set adapts = stored.fields | selectattr('holds', 'none') | list | length > 0 %}
{% if adapts %}
-- The features' types
sm_stored_types AS (
    SELECT {% for field in stored.fields %}{{ field.column }} AS sm_x{{ field.position }}, {% endfor %}FROM {{ stored.source }} WHERE FALSE
),
{% endif %}
{{ sqlmetrics.feature_list('sm_stored_features', 'sm_stored_types', stored.fields) -}}
{{ sqlmetrics.stored_bins('sm_stored_bins', stored, 'sm_stored_features') -}}
{{ sqlmetrics.typed_bins('sm_stored_typed', 'sm_stored_bins', 'sm_stored_features', how) -}}
-- One row, with each feature's bins as arrays
sm_stored AS (
    SELECT
        {% for field in stored.fields %}
        {% set own = 'sm_feature = ' ~ field.position %}
        {% for column, kind in dict(stored.payloads, bin='number').items() %}
        {% set cell = 'CASE WHEN sm_added = 0 THEN bin END' if column == 'bin' else 'nullif(' ~ column ~ ", '')" if kind == 'text' else column %}
        {% set filled = 'coalesce(' ~ (column ~ ", ''" if kind == 'text' else sqlmetrics.double(cell) ~ ', 1e300') ~ ')' %}
        {{ sqlmetrics.spell('array_of', cell if holds_null else filled, 'slot', own) }} AS sm_{{ column }}_of{{ field.position }},
        {% endfor %}
        {{ sqlmetrics.lookup_columns(how, own, field.position) }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_stored_typed
),
{% endif %}
{% endmacro %}


{% macro binning_join(stored) -%}
    {{ ' CROSS JOIN sm_stored' if not stored.plain }}
{%- endmacro %}


{# The `payload` ('bin', or a further column) of the row that holds the value of the feature at `position`. `fallback`
   is the SQL for a value that no row holds, and for an empty cell. #}
{% macro placed(stored, position, payload, fallback, value=none) -%}
    {%- set field = stored.fields[position - 1] -%}
    {%- set value = value or ('(' ~ field.column ~ ')' if field.expression is not none else field.column) -%}
    {%- if stored.plain -%}
        {{ sqlmetrics.plain_case(field, value, payload, fallback) }}
    {%- else -%}
        {%- set adapts, worded = field.holds is none and not field.worded, stored.payloads.get(payload) == 'text' -%}
        {%- set how = {'alike': false, 'most_edges': 999, 'fractional': true, 'column': value if adapts else none} -%}
        {%- set by_text = sqlmetrics.slot_of_text(sqlmetrics.feature_text(field, value), how, position) if field.worded or adapts -%}
        {%- set by_number = sqlmetrics.slot_of_number(sqlmetrics.feature_number(field, value), how, position) if not field.worded -%}
        {%- set slot = 'CASE WHEN ' ~ sqlmetrics.is_measured(value) ~ ' THEN ' ~ by_number ~ ' ELSE ' ~ by_text ~ ' END' if adapts else by_text if field.worded else by_number -%}
        {%- set cell = sqlmetrics.spell('text_element' if worded else 'element', 'sm_' ~ payload ~ '_of' ~ position, slot) -%}
        {%- set found = cell if sqlmetrics.engine().own_plans else 'nullif(' ~ cell ~ (", '')" if worded else ', 1e300)') -%}
        coalesce({{ 'CAST(' ~ found ~ ' AS BIGINT)' if payload == 'bin' else found }}, {{ fallback }})
    {%- endif -%}
{%- endmacro %}


{% macro plain_case(field, value, payload, fallback) -%}
    {%- set own, results, texts, exact = field.stored, {}, [], [] -%}
    {%- for row in own.rows -%}
        {%- set cell = none if row.added and payload == 'bin' else row.get(payload) -%}
        {%- set result = fallback if cell is none else sqlmetrics.literal(cell) if cell is string else cell if cell is integer else sqlmetrics.float_literal(cell) -%}
        {%- do results.update({row.kind: results.get(row.kind, []) + [result]}) -%}
        {%- if cell is string -%}{%- do texts.append(cell) -%}{%- endif -%}
        {%- if row.value is not none -%}{%- do exact.append(dict(row, result=result)) -%}{%- endif -%}
    {%- endfor -%}
    {%- set categories = exact | selectattr('kind', 'equalto', 'category') | list -%}
    {%- set timed = own.type not in [none, field.holds] and (own.type in ['date', 'duration'] or field.holds in ['date', 'duration']) -%}
    {%- set wordy = field.holds != 'text' and not own.ranges and not categories | rejectattr('number', 'none') | list -%}
    {%- set about = 'feature "' ~ field.name ~ '" is ' ~ ('' if field.holds == 'text' else 'a ') ~ field.holds ~ ', such as "' -%}
    {%- set failure = sqlmetrics.engine().text if texts else '{0}' -%}
    {%- set number = 'CAST(' ~ value ~ ' AS INTEGER)' if field.type == 'boolean' else sqlmetrics.meant_number(sqlmetrics.feature_text(field, value)) if field.worded
        else sqlmetrics.feature_number(field, value) if field.holds != 'number' and field.type != 'date' else sqlmetrics.assumed_number(field, value) if field.type is none else value -%}
    {%- set type = none if field.worded else 'float' if field.type == 'float32' and own.type is none else field.type -%}
    CASE WHEN {{ value }} IS NULL{{ ' OR ' ~ sqlmetrics.spell('is_nan', value if field.type == 'float' else sqlmetrics.double(value)) if field.type in ['float', 'float32', 'decimal'] }} THEN {{ results.missing[0] }}
    {%- if (own.ranges or categories) and (timed or wordy) %}

        ELSE {{ failure.format(sqlmetrics.fail(sqlmetrics.literal(about) ~ ' || ' ~ sqlmetrics.text(value) ~ "\n            || '\", but its bins are of the type " ~ (own.type if timed else 'text') ~ ". Cast it to that type.'")) }} END
    {%- else -%}
        {%- if field.type is none and field.holds == 'number' %}

        WHEN NOT {{ sqlmetrics.spell('is_numeric', value) }}
            THEN {{ failure.format(sqlmetrics.not_numeric(field, value)) }}
        WHEN {{ sqlmetrics.spell('is_nan', number) }} THEN {{ results.missing[0] }}
        {%- endif -%}
        {%- for row in exact -%}
            {%- set is_long = modules.re.match('-?[0-9]{16,}$', row.value) -%}
            {%- if field.worded and field.type != 'boolean' and (row.number is none or is_long or not (own.by_meaning or field.holds != 'text')) %}

        WHEN {{ sqlmetrics.feature_text(field, value) }} = {{ sqlmetrics.literal(row.value) }} THEN {{ row.result }}
            {%- elif row.number is not none and (type != 'date' or row.number % 86400 == 0) -%}
                {%- set widens = row.kind == 'special' and own.type is not none and type in ['float', none] and not field.worded and row.number % 1 != 0 %}

        WHEN {{ number }} = {{ sqlmetrics.compared_literal(row.number, type) }}{{ ' OR ' ~ number ~ ' = ' ~ sqlmetrics.compared_literal(row.number, 'float32') if widens }} THEN {{ row.result }}
            {%- endif -%}
        {%- endfor -%}
        {%- if own.ranges and field.holds == 'text' %}

        WHEN NOT coalesce({{ sqlmetrics.is_finite(number) }}, FALSE)
            THEN {{ failure.format(sqlmetrics.fail(sqlmetrics.literal(about) ~ ' || ' ~ sqlmetrics.text(value) ~ "\n            || '\", but its bins are ranges. Cast it to their type.'")) }}
        {%- endif -%}
        {{ sqlmetrics.range_branches(number, type, own.ranges, results.range) if own.ranges else '\n        ELSE ' ~ (results.get('other') or results.unseen)[0] ~ ' END' }}
    {%- endif -%}
{%- endmacro %}


{# Ends a CASE with a branch for each of the ascending ranges. A long list is halved first. #}
{% macro range_branches(number, type, ranges, results) -%}
    {%- set half = (ranges | length) // 2 -%}
    {%- if ranges | length > 32 -%}
        {{ '\n        ' }}WHEN {{ number }} < {{ sqlmetrics.compared_literal(ranges[half].lower, type) }} THEN CASE{{ sqlmetrics.range_branches(number, type, ranges[:half], results[:half]) }}
        {{- sqlmetrics.range_branches(number, type, ranges[half:], results[half:]) }}
    {%- else -%}
        {%- for row in ranges[:-1] -%}
            {{ '\n        ' }}WHEN {{ number }} < {{ sqlmetrics.compared_literal(row.upper, type) }} THEN {{ results[loop.index0] }}
        {%- endfor -%}
        {{ '\n        ' }}ELSE {{ results[-1] }} END
    {%- endif -%}
{%- endmacro %}


{# A double. Without an exponent, most engines would read a decimal. #}
{% macro float_literal(number) -%}
    {%- set text = number | string -%}
    {{ text | replace('inf', sqlmetrics.spell('infinity')) if 'inf' in text else text if 'e' in text else text ~ 'e0' }}
{%- endmacro %}


{# The date that is `days` after the start of 1970, counted in eras of 400 years whose years start in March. #}
{% macro date_literal(days) -%}
    {%- set era, of_era = (days + 719468) // 146097, (days + 719468) % 146097 -%}
    {%- set year = (of_era - of_era // 1460 + of_era // 36524 - of_era // 146096) // 365 -%}
    {%- set of_year = of_era - (365 * year + year // 4 - year // 100) -%}
    {%- set month = (5 * of_year + 2) // 153 -%}
    DATE '{{ '{:04d}-{:02d}-{:02d}'.format(era * 400 + year + month // 10, (month + 2) % 12 + 1, of_year - (153 * month + 2) // 5 + 1) }}'
{%- endmacro %}


{# A number to compare with a column of this type, at that column's precision. #}
{% macro compared_literal(number, type) -%}
    {%- if type == 'date' -%}
        {{ sqlmetrics.date_literal((0 - (0 - [[number, -62135596800] | max, 253402214400] | min) // 86400) | int) }}
    {%- elif number | abs < (1e7 if type == 'float32' else 1e15) and number % 1 == 0 -%}
        {{ number | int }}
    {%- elif type == 'float32' and number | abs >= 1e-37 and number | abs <= 3e38 -%}
        {{ sqlmetrics.spell('float32', sqlmetrics.float_literal(number)) }}
    {%- else -%}
        {{ sqlmetrics.float_literal(number) if number | abs < 1e15 else sqlmetrics.double(sqlmetrics.float_literal(number)) }}
    {%- endif -%}
{%- endmacro %}
