{# stored_bins() for a table that is not in hand. The query looks for each stored_fault() of a binning.

   The table may have come back from a text file: its columns are cast, a category without a value is the empty string,
   and an inner bound without a value is infinity. Only DuckDB can look for the columns that format 1 lacks, but a
   scorecard always has them, and so has a table whose columns are known: the first step of a PostgreSQL function. #}
{% macro checked_bins(name, stored, features) %}
{% set engine, infinity = sqlmetrics.engine(), sqlmetrics.spell('infinity') %}
{% set declares = stored.table is string and stored.table.columns is defined and stored.table.columns is not none %}
{% set typed, extra = engine.reflects_types or declares or 'points' in stored.payloads, stored.payloads | list %}
{% set columns = dict(bin='number', lower='number', upper='number', **stored.payloads) %}
{% set feature, bin = sqlmetrics.text('feature'), sqlmetrics.text('bin') %}
{% set kind_cell %}lower(trim({{ sqlmetrics.text('kind') }})){% endset %}
{% set of_name, of_feature = sqlmetrics.over(['sm_name']), sqlmetrics.over(['sm_feature']) %}
{% set in_order = sqlmetrics.over(['sm_feature', 'kind'], 'upper NULLS LAST, lower NULLS LAST, bin') %}
{% set top %}coalesce(upper, {{ infinity }}){% endset %}
{% set bare_name %}trim(coalesce({{ feature }}, '')){% endset %}
-- The table's cells
{{ name }}_cells AS (
    SELECT {{ feature }} AS feature,
        {{ sqlmetrics.lower(bare_name) }} AS sm_name,
        coalesce({{ kind_cell }}, '') AS kind,
        CASE WHEN {{ kind_cell }} IN ('category', 'special')
            THEN coalesce({{ sqlmetrics.text('value') }}, '') END AS value,
        {% for column, kind in columns.items() %}
        {% if kind == 'number' %}
        {{ sqlmetrics.cell_as_number(column) }} AS {{ column }},
        {{ sqlmetrics.text(column) }} AS sm_{{ column }}_text,
        {% else %}
        {{ sqlmetrics.text(column) }} AS {{ column }},
        {% endif %}
        {% endfor %}
        nullif(lower(trim({{ sqlmetrics.text('type' if typed else 'NULL') }})), '') AS type,
        nullif(trim({{ sqlmetrics.text('expression' if typed else 'NULL') }}), '') AS expression,
    {% if engine.reflects_types %}
        sm_format_2,
        {{ sqlmetrics.spell('is_numeric', 'value') }} AS sm_retyped
    FROM (
        SELECT *, len(regexp_extract_all(typeof(sm_row), '(?i)[( ]"?(type|expression)"? ')) > 1 AS sm_format_2
        FROM (FROM {{ stored.table }}) AS sm_row
        UNION ALL BY NAME SELECT '' AS type, '' AS expression{{ ", '' AS reason" if 'reason' in extra }} WHERE FALSE
    )
    {% else %}
        TRUE AS sm_format_2,
        FALSE AS sm_retyped
    FROM {{ stored.table }}
    {% endif %}
),
-- What the rows of a feature say together, and the kind of any row that names no feature
{{ name }}_named AS (
    SELECT *,
        min(feature) {{ of_name }} AS sm_first_name,
        max(feature) {{ of_name }} AS sm_last_name,
        min(type) {{ of_name }} AS sm_first_type,
        max(type) {{ of_name }} AS sm_last_type,
        count(CASE WHEN kind = 'range' THEN 1 END) {{ of_name }} AS sm_ranges,
        min(CASE WHEN sm_name = '' AND (kind <> '' OR bin IS NOT NULL) THEN kind END) OVER () AS sm_nameless
    FROM {{ name }}_cells
),
-- The distinct rows of each feature, and what is wrong with their cells
{{ name }}_stored AS (
    SELECT DISTINCT f.sm_feature, f.feature, kind, lower, upper, value, {{ sqlmetrics.leading(extra) }}
        CASE WHEN abs(bin) < 1e15 THEN CAST(bin AS BIGINT) END AS bin,
        CASE WHEN sm_last_type IN ('{{ sqlmetrics.stored_types() | join("', '") }}') THEN sm_last_type END AS type,
        sm_ranges > 0 OR sm_last_type IN ('number', 'boolean') AS sm_numeric,
        CASE WHEN (sm_ranges > 0 OR sm_last_type IN ('number', 'boolean') OR sm_type IN ('number', 'boolean'))
            AND abs({{ sqlmetrics.meant_number('value') }}) < 9e15
            THEN {{ sqlmetrics.meant_number('value') }} END AS sm_meant,
        CASE
            WHEN sm_nameless IS NOT NULL THEN {{ sqlmetrics.fault_text('nameless', 'sm_nameless') }}
            WHEN s.feature IS NULL THEN {{ sqlmetrics.fault_text('absent', 'f.feature') }}
            WHEN sm_first_name <> sm_last_name
                THEN {{ sqlmetrics.fault_text('spellings', 'f.feature', 'sm_first_name', 'sm_last_name') }}
            {% if typed %}
            WHEN sm_format_2 AND s.expression IS NOT NULL AND f.expression IS NULL
                THEN {{ sqlmetrics.fault_text('expression', 'f.feature', 's.expression') }}
            WHEN sm_format_2 AND sm_first_type <> sm_last_type
                THEN {{ sqlmetrics.fault_text('types', 'f.feature', 'sm_first_type', 'sm_last_type') }}
            WHEN sm_format_2 AND type NOT IN ('{{ sqlmetrics.stored_types() | join("', '") }}')
                THEN {{ sqlmetrics.fault_text('type', 'f.feature', 'type') }}
            WHEN sm_retyped AND sm_type = 'text' AND kind = 'category' AND value <> ''
                AND coalesce(sm_last_type, 'text') = 'text'
                THEN {{ sqlmetrics.fault_text('retyped', 'f.feature', 'value') }}
            {% endif %}
            {% for column, kind in columns.items() if kind == 'number' %}
            WHEN {{ column }} IS NULL
                AND lower(trim(sm_{{ column }}_text)) NOT IN ('{{ sqlmetrics.empty_cells() | join("', '") }}')
                THEN {{ sqlmetrics.fault_text(
                    'number', 'f.feature', 'sm_' ~ column ~ '_text', sqlmetrics.literal(column)
                ) }}
            {% endfor %}
            WHEN kind NOT IN ('{{ sqlmetrics.bin_kinds() | join("', '") }}')
                THEN {{ sqlmetrics.fault_text('kind', 'f.feature', 'kind') }}
            WHEN NOT coalesce(bin = floor(bin) AND abs(bin) < 1e15, FALSE)
                THEN {{ sqlmetrics.fault_text('bin', 'f.feature', "coalesce(nullif(sm_bin_text, ''), 'empty')") }}
            WHEN sm_ranges > 0 AND value = ''
                THEN {{ sqlmetrics.fault_text('code', 'f.feature', sqlmetrics.text('CAST(bin AS BIGINT)')) }}
        END AS problem
    FROM {{ features }} AS f
    LEFT JOIN {{ name }}_named AS s ON s.feature = f.feature
),
-- Their bounds, and what each must agree with
{{ name }}_compared AS (
    SELECT sm_feature, feature, bin, kind, value, type, {{ sqlmetrics.leading(extra) }}
        sm_meant IS NOT NULL AND NOT coalesce(sm_numeric, FALSE) AS is_spelling,
        CASE WHEN kind = 'range' THEN CASE WHEN {{ sqlmetrics.lag('bin') }} {{ in_order }} IS NULL
            THEN nullif(lower, -{{ infinity }}) ELSE coalesce(lower, {{ infinity }}) END END AS lower,
        CASE WHEN kind = 'range' THEN CASE WHEN {{ sqlmetrics.lead('bin') }} {{ in_order }} IS NULL
            THEN nullif(upper, {{ infinity }}) ELSE coalesce(upper, {{ infinity }}) END END AS upper,
        {{ sqlmetrics.lag(top) }} {{ in_order }} AS below,
        {{ sqlmetrics.lead('bin') }} {{ in_order }} IS NULL AS is_last,
        {% for column in extra if column in ['woe', 'points'] %}
        min(coalesce({{ column }}, 1e300)) {{ sqlmetrics.over(['sm_feature', 'bin']) }}
            <> coalesce({{ column }}, 1e300) AS {{ column }}_differs,
        {% endfor %}
        count(*) {{ sqlmetrics.over([
            'sm_feature', 'sm_meant', 'CASE WHEN sm_meant IS NULL THEN value END',
            'CASE WHEN value IS NULL THEN kind END',
        ]) }} AS alike,
        min(problem) {{ of_feature }} AS problem
    FROM {{ name }}_stored
),
-- What else is wrong with a row, and the two rows to add
{{ name }}_offered AS (
    SELECT sm_feature, feature, bin, kind, lower, upper, value, type, {{ sqlmetrics.leading(extra) }}0 AS sm_added,
        CASE
            WHEN problem IS NOT NULL THEN problem
            {% for column in extra if column in ['woe', 'points'] %}
            WHEN {{ column }}_differs
                THEN {{ sqlmetrics.fault_text('payload', 'feature', sqlmetrics.literal(column), bin) }}
            {% endfor %}
            WHEN is_spelling AND alike > 1 THEN {{ sqlmetrics.fault_text('twins', 'feature', 'value') }}
            WHEN kind <> 'range' AND alike > 1
                THEN {{ sqlmetrics.fault_text('twice', 'feature', 'coalesce(value, kind)') }}
            WHEN kind = 'range' AND (lower >= upper OR coalesce(lower <> below, lower IS NOT NULL)
                OR (is_last AND upper IS NOT NULL))
                THEN {{ sqlmetrics.fault_text('ranges', 'feature', bin) }}
            WHEN kind = 'range' AND alike > 1000 THEN {{ sqlmetrics.fault_text('many') }}
        END AS problem
    FROM {{ name }}_compared
    UNION ALL
    SELECT sm_feature, feature, 1000000 + i,
        CASE i WHEN 1 THEN 'missing' ELSE 'unseen' END,
        NULL, NULL, NULL, NULL, {{ 'NULL, ' * extra | length }}1, NULL
    FROM {{ features }}
    CROSS JOIN {{ sqlmetrics.spell('series', 2) }} AS spare
),
-- Each feature's first problem, and which added rows it needs
{{ name }}_needed AS (
    SELECT *,
        min(sm_added) {{ sqlmetrics.over(['sm_feature', 'kind']) }} AS sm_lacking,
        min(problem) {{ of_feature }} AS sm_problem,
        max(type) {{ of_feature }} AS sm_stored_type
    FROM {{ name }}_offered
),
-- The stored binning, provided that it is sound
{{ name }} AS {{ engine.once }}(
    SELECT sm_feature, bin, kind, lower, upper, value,
        sm_stored_type AS type,
        {{ sqlmetrics.leading(extra + (['feature'] if 'points' in extra else [])) }}sm_added,
        0 AS sm_by_meaning,
        {{ sqlmetrics.slot_number('lower NULLS FIRST') }} AS slot
    FROM {{ name }}_needed
    WHERE sm_added = sm_lacking AND {{ sqlmetrics.unless('sm_problem IS NOT NULL', 'sm_problem') }}
),
{% endmacro %}


{# A stored cell as a double, or NULL if it holds no number. #}
{% macro cell_as_number(column) -%}
    {%- set text %}trim({{ sqlmetrics.text(column) }}){% endset -%}
    CASE WHEN {{ sqlmetrics.spell('is_numeric', column) }}
            THEN {{ sqlmetrics.spell('not_nan', sqlmetrics.double(column)) }}
            ELSE {{ sqlmetrics.spell('not_nan', sqlmetrics.spell('try_number', text)) }} END
{%- endmacro %}
