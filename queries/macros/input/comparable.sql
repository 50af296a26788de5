{# A column that two tables share, in a form in which equal values mean the same. `value` is SQL that holds the
   `column` of the sample `own`, and the sample `other` has it too. #}

{% macro type_family(type) %}
    {% if type in ['whole', 'decimal', 'float', 'float32'] %}
        {{ return('number') }}
    {% endif %}
    {{ return('date' if type in ['date', 'timestamp', 'zoned'] else type) }}
{% endmacro %}


{# Seconds. Beside a time without a zone, an instant is read on its own zone's clock. #}
{% macro comparable_time(value, column, own, other_type) -%}
    {%- set type, name = sqlmetrics.type_of(own, column), sqlmetrics.column_name(column) -%}
    {%- set has_zone = type == 'zoned' and own.source is string and own.source.zones is defined -%}
    {%- set zone = own.source.zones.get(name) if has_zone else none -%}
    {%- if type == 'empty' -%}
        {{ sqlmetrics.double('NULL') }}
    {%- elif type is none and sqlmetrics.engine().reflects_types -%}
        {%- set no_date -%}
            '"' || {{ sqlmetrics.literal(name) }} || '" is ' || typeof({{ value }}) || '. Cast it to a date.'
        {%- endset -%}
        CASE
            WHEN {{ sqlmetrics.spell('is_date', value) }} THEN {{ sqlmetrics.spell('seconds', value) }}
            WHEN {{ value }} IS NOT NULL THEN {{ sqlmetrics.fail(no_date) }}
        END
    {%- elif sqlmetrics.type_family(type) not in [none, 'date'] -%}
        {{ sqlmetrics.refuse('"' ~ name ~ '" is ' ~ sqlmetrics.type_family(type) ~ '. Cast it to a date.') }}
    {%- elif type == 'zoned' and other_type != 'zoned' and sqlmetrics.engine().own_clock -%}
        {{ sqlmetrics.spell('own_clock', value) }}
    {%- elif zone and other_type != 'zoned' -%}
        {{ sqlmetrics.spell('seconds', sqlmetrics.spell('wall_clock', value, sqlmetrics.literal(zone))) }}
    {%- else -%}
        {{ sqlmetrics.spell('seconds', value) }}
    {%- endif -%}
{%- endmacro %}


{# Numbers meet at the coarser precision. A whole number too long for that would equal its neighbours: it is refused. #}
{% macro comparable_number(value, column, type, other_type) -%}
    {%- set single = 'float32' in [type, other_type] -%}
    {%- if type in ['whole', 'decimal'] and other_type in ['float', 'float32'] -%}
        CASE
            WHEN abs({{ sqlmetrics.double(value) }}) >= {{ 16777216 if single else sqlmetrics.longest_whole() }}
            THEN {{ sqlmetrics.too_long(value, column) }}
            ELSE {{ sqlmetrics.spell('float32', value) if single else sqlmetrics.double(value) }}
        END
    {%- elif type == 'float' and single -%}
        {{ sqlmetrics.at_precision(sqlmetrics.without_nan(value, type), 'float32', value) }}
    {%- else -%}
        {{ sqlmetrics.without_nan(value, type) }}
    {%- endif -%}
{%- endmacro %}


{% macro too_long(value, column) -%}
    {%- set message -%}
        '"' || {{ sqlmetrics.literal(sqlmetrics.column_name(column)) }}
                || '" has the value ' || {{ sqlmetrics.text(value) }}
                || ', too long for the floats that the other table holds. Read both as whole numbers or as text.'
    {%- endset -%}
    {{ sqlmetrics.fail(message) }}
{%- endmacro %}


{# A key in its own type, and NULL where it is missing. #}
{% macro key_value(value, type) -%}
    {%- if type == 'text' -%}
        {{ sqlmetrics.word(sqlmetrics.text(value)) }}
    {%- elif type is none and sqlmetrics.engine().reflects_types -%}
        {%- set word = sqlmetrics.word(sqlmetrics.text(value)) -%}
        {{ sqlmetrics.if_text(value, word, otherwise=sqlmetrics.without_nan(value, type)) }}
    {%- else -%}
        {{ sqlmetrics.without_nan(value, type) }}
    {%- endif -%}
{%- endmacro %}


{% macro comparable_key(value, column, own, other) -%}
    {%- set type, other_type = sqlmetrics.type_of(own, column), sqlmetrics.type_of(other, column) -%}
    {%- set family, other_family = sqlmetrics.type_family(type), sqlmetrics.type_family(other_type) -%}
    {%- if type is none or other_type is none or type == other_type == 'text' -%}
        {{ sqlmetrics.key_value(value, type) }}
    {%- elif 'empty' in [type, other_type] -%}
        CAST(NULL AS INTEGER)
    {%- elif family != other_family -%}
        {{ sqlmetrics.refuse('key "' ~ sqlmetrics.column_name(column) ~ '" is ' ~ family ~ ' in the source but '
            ~ other_family ~ ' in the vendor table. Cast one, or read both as text.') }}
    {%- elif family == 'number' -%}
        {{ sqlmetrics.comparable_number(value, column, type, other_type) }}
    {%- elif family == 'date' and type != other_type -%}
        {{ sqlmetrics.comparable_time(value, column, own, other_type) }}
    {%- else -%}
        {{ value }}
    {%- endif -%}
{%- endmacro %}


{# The condition on which comparable keys join. Where only the engine knows their types, it checks them here. #}
{% macro keys_match(ours, theirs, column, own, other) -%}
    {%- set types = [sqlmetrics.type_of(own, column), sqlmetrics.type_of(other, column)] -%}
    {%- if sqlmetrics.engine().reflects_types and none in types -%}
        CASE
            WHEN (typeof({{ ours }}) = 'VARCHAR') <> (typeof({{ theirs }}) = 'VARCHAR')
                AND NOT regexp_matches(typeof({{ ours }}) || typeof({{ theirs }}), 'ENUM|UUID')
            THEN error('sqlmetrics: key "' || {{ sqlmetrics.literal(sqlmetrics.column_name(column)) }}
                || '" is text in only one table. Cast one, or read both as text.')
            WHEN typeof({{ ours }}) || typeof({{ theirs }}) SIMILAR TO 'DOUBLE.*(BIG|HUGE).*|.*(BIG|HUGE).*DOUBLE'
                AND abs(TRY_CAST({{ ours }} AS DOUBLE)) >= {{ sqlmetrics.longest_whole() }}
            THEN error('sqlmetrics: the key ' || {{ ours }}
                || ' is too long for the floats that one table holds. Read both as whole numbers or as text.')
            ELSE {{ ours }}
        END = {{ theirs }}
    {%- else -%}
        {{ ours }} = {{ theirs }}
    {%- endif -%}
{%- endmacro %}


{# Two numbers or two times are compared as such, and anything else by its text. #}
{% macro comparable_field(value, column, own, other) -%}
    {%- set type, other_type = sqlmetrics.type_of(own, column), sqlmetrics.type_of(other, column) -%}
    {%- set own_family = sqlmetrics.type_family(type) -%}
    {%- set family = own_family if own_family == sqlmetrics.type_family(other_type) else none -%}
    {%- if family == 'number' -%}
        {{ sqlmetrics.comparable_number(value, column, type, other_type) }}
    {%- elif family == 'date' -%}
        {{ sqlmetrics.comparable_time(value, column, own, other_type) }}
    {%- elif family is not none -%}
        {{ sqlmetrics.lower(sqlmetrics.word(sqlmetrics.text(value))) }}
    {%- elif type is none and sqlmetrics.engine().rounds_float_text and not sqlmetrics.is_unbuilt(own.source) -%}
        {{ sqlmetrics.refuse('the type of "' ~ sqlmetrics.column_name(column)
            ~ '" cannot be looked up. Give it in types.') }}
    {%- else -%}
        {{ sqlmetrics.plain_text(value, type) }}
    {%- endif -%}
{%- endmacro %}


{# Text in which 5.0 is 5, true is 1, a midnight is its date and NaN is missing. #}
{% macro plain_text(value, type) -%}
    {%- set text %}lower(trim({{ sqlmetrics.text(value) }})){% endset -%}
    {%- set word = sqlmetrics.lower(sqlmetrics.word(sqlmetrics.text(value))) -%}
    {%- set number = sqlmetrics.spell('try_number', text) -%}
    {%- set time = sqlmetrics.date_text(sqlmetrics.spell('seconds', value)) -%}
    {%- if type in ['float', 'float32'] and sqlmetrics.engine().rounds_float_text -%}
        {{ sqlmetrics.number_text(value) }}
    {%- elif type == 'zoned' -%}
        {{ time }}
    {%- else -%}
        CASE
            {% if type is none and sqlmetrics.engine().reflects_types %}
            WHEN {{ sqlmetrics.spell('is_zoned', value) }} THEN {{ time }}
            {% endif %}
            WHEN {{ text }} = 'true' THEN '1'
            WHEN {{ text }} = 'false' THEN '0'
            WHEN {{ text }} LIKE '%.%'
                AND abs({{ number }}) < {{ sqlmetrics.longest_whole() }}
            THEN {{ sqlmetrics.number_text(number) }}
            ELSE {{ sqlmetrics.spell('strip', word, '( 00:00:00([.]0+)?|[.]0+)') }}
        END
    {%- endif -%}
{%- endmacro %}
