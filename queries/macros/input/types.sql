{# The types of columns, in words that mean the same on every engine:
   whole, decimal, float, float32, boolean, text, date, timestamp, zoned (an instant), duration, empty and other. #}

{# The word for an engine's name of a type, or for one of the words themselves. #}
{% macro type_named(name) %}
    {% set wrappers = '^((nullable|lowcardinality)[(]|simpleaggregatefunction[(][a-z_]+, )+' %}
    {% set lowered = modules.re.sub(wrappers, '', name | lower | trim) %}
    {% set head = lowered.split('(')[0].split(')')[0].split(' ')[0] %}
    {% set names = {
        'whole': 'tinyint smallint int integer bigint hugeint utinyint usmallint uinteger ubigint uhugeint bignum
            int2 int4 int8 int64 byte short long int16 int32 int128 int256 uint8 uint16 uint32 uint64 uint128 uint256',
        'decimal': 'decimal numeric bignumeric number fixed',
        'float': 'float8 float64 double',
        'float32': 'float4 real bfloat16',
        'boolean': 'bool',
        'text': 'varchar string character char bpchar enum enum8 enum16 fixedstring',
        'date': 'date32',
        'timestamp': 'datetime datetime64 timestamp_ntz timestamp_s timestamp_ms timestamp_ns',
        'zoned': 'timestamptz timestamp_tz timestamp_ltz timestamptz_ns',
        'duration': 'interval',
        'empty': '"null" null void unknown',
    } %}
    {% if lowered.endswith(']') %}
        {{ return('other') }}
    {% elif (head == 'timestamp' and 'with time zone' in lowered) or (head.startswith('datetime') and "'" in lowered) %}
        {{ return('zoned') }}
    {% elif head in sqlmetrics.engine().type_names %}
        {{ return(sqlmetrics.engine().type_names[head]) }}
    {% endif %}
    {% for word, heads in names.items() if head == word or head in heads.split() %}
        {{ return(word) }}
    {% endfor %}
    {{ return('other') }}
{% endmacro %}


{# The known types of a table, by a column's name and by its SQL. Python attaches them to the source, dbt looks them
   up once the table exists, and `declared` (the argument `types`) fills in the rest. #}
{% macro column_types(source, declared=none) %}
    {% set types = {} %}
    {% set words = [
        'number', 'whole', 'decimal', 'float', 'float32', 'boolean', 'text', 'date', 'timestamp', 'zoned', 'duration'
    ] %}
    {% for name, word in (declared or {}).items() %}
        {{ sqlmetrics.check_choice('the type of "' ~ name ~ '"', word, words) }}
        {% for key in [name, sqlmetrics.quote(name)] %}
            {% do types.update({key: 'float' if word == 'number' else word}) %}
        {% endfor %}
    {% endfor %}
    {% if source is string %}
        {% for key, name in (source.types if source.types is defined else {}).items() %}
            {% do types.update({key: sqlmetrics.type_named(name)}) %}
        {% endfor %}
    {% elif execute and not source.is_cte %}
        {% for column in adapter.get_columns_in_relation(source) %}
            {% set folded = sqlmetrics.engine().folds_upper and column.name == column.name | upper %}
            {% for key in [column.name, sqlmetrics.quote(column.name)] + ([column.name | lower] if folded else []) %}
                {% do types.update({key: sqlmetrics.type_named(column.dtype)}) %}
            {% endfor %}
        {% endfor %}
    {% endif %}
    {{ return(types) }}
{% endmacro %}


{# The type of a column name, of SQL text or of sql(...) in a sample, or none if it is unknown. #}
{% macro type_of(sample, column) %}
    {% if not sample.types %}
        {{ return(none) }}
    {% elif column is mapping %}
        {% set declared = sample.types.get(column.name) if column.name in (sample.declared or {}) else none %}
        {{ return(sample.types.get(column.sql, declared)) }}
    {% endif %}
    {{ return(sample.types.get(column)) }}
{% endmacro %}


{% macro number_types() %}
    {{ return(['whole', 'decimal', 'float', 'float32', 'empty']) }}
{% endmacro %}


{# The values of an ordered category (an Enum, say) in their own order, or an empty list. #}
{% macro category_order(sample, column) %}
    {% set orders = sample.source.orders if sample.source is string and sample.source.orders is defined else {} %}
    {{ return(orders.get(column.sql if column is mapping else column, []) | list if orders else []) }}
{% endmacro %}


{# A sort key for `value`, a `column` of the sample: ordered categories by their order, text by its bytes. #}
{% macro sort_key(sample, column, value) -%}
    {%- set order = sqlmetrics.category_order(sample, column) -%}
    {%- if order -%}
        CASE {{ sqlmetrics.text(value) }}
            {% for item in order %}
            WHEN {{ sqlmetrics.literal(item) }} THEN {{ loop.index }}
            {% endfor %}
        END
    {%- else -%}
        {{ sqlmetrics.spell('binary_order', value) if sqlmetrics.type_of(sample, column) == 'text' else value }}
    {%- endif -%}
{%- endmacro %}


{# A double, rounded as a column would store it: 0.7 equals the FLOAT 0.7. The column is `value`, of this `type`.
   Where only the query knows the column, `single` is SQL for whether it is a 32-bit float. #}
{% macro at_precision(number, type=none, value=none, single=none) -%}
    {%- if type == 'float32' or single or (type is none and sqlmetrics.engine().is_float32) -%}
        CASE
            WHEN abs({{ number }}) BETWEEN 1e-37 AND 3e38
                {% if single %}
                AND {{ single }}
                {% elif type is none %}
                AND {{ sqlmetrics.spell('is_float32', value) }}
                {% endif %}
            THEN {{ sqlmetrics.double(sqlmetrics.spell('float32', number)) }}
            ELSE {{ number }}
        END
    {%- else -%}
        {{ number }}
    {%- endif -%}
{%- endmacro %}


{# Whether `value`, a number of this type, is neither NULL nor NaN. #}
{% macro has_number(value, type) -%}
    {%- if type in ['whole', 'empty'] -%}
        {{ value }} IS NOT NULL
    {%- else -%}
        {%- set as_it_is = type == 'float' or (type == 'decimal' and sqlmetrics.engine().nan_decimals) -%}
        {%- set number = value if as_it_is else sqlmetrics.double(value) -%}
        {{ value }} IS NOT NULL AND NOT {{ sqlmetrics.spell('is_nan', number) }}
    {%- endif -%}
{%- endmacro %}
