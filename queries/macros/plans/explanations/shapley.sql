{# Shapley values, where leaving a feature out means averaging over its values in the background rows. #}

{# What a call explains: its features, and a model, or the slopes or the card of a sum. `given` are its arguments. #}
{% macro explanation(given, sample) %}
    {% set slopes, has_card = sqlmetrics.codes(given.coefficients), given.scorecard is not none %}
    {% if has_card and (given.model is not none or slopes) %}
        {% set other = 'coefficients' if slopes else 'model' %}
        {{ sqlmetrics.refuse('both scorecard and ' ~ other ~ ' are given. Give one of them.') }}
    {% elif given.model is not none and slopes %}
        {{ sqlmetrics.refuse('both model and coefficients are given. Give one of them.') }}
    {% endif %}
    {% for slope in slopes if slope.feature is none or slope.number is none %}
        {{ sqlmetrics.refuse('coefficients has the value "' ~ slope.text
            ~ '". Give a number for each feature, by name.') }}
    {% endfor %}
    {% if slopes %}
        {% set features = slopes | map(attribute='feature') | list %}
        {% set named = sqlmetrics.feature_names(sqlmetrics.as_list(given.features)) %}
        {% for name in named if name not in features or named | length != features | length %}
            {{ sqlmetrics.idle('features', 'beside coefficients', 'Give a coefficient for each feature') }}
        {% endfor %}
    {% elif given.features is not none %}
        {% set features = sqlmetrics.as_list(given.features) %}
    {% else %}
        {% set features = sqlmetrics.explained_columns(given.source, model=given.model, scorecard=given.scorecard) %}
    {% endif %}
    {% set card = sqlmetrics.stored_card(given.scorecard, sample, features) if has_card else none %}
    {{ return({
        'features': features,
        'model': given.model,
        'slopes': slopes,
        'card': card,
        'join': sqlmetrics.card_join(card) if has_card else '',
    }) }}
{% endmacro %}


{# The default features: those that a model or a card reads or, without one, the columns that hold values already. #}
{% macro explained_columns(source, model=none, coefficients=none, scorecard=none) %}
    {% if coefficients %}
        {{ return(none) }}
    {% elif scorecard is not none %}
        {{ return(sqlmetrics.card_features(scorecard)) }}
    {% elif model is not none %}
        {{ return(sqlmetrics.columns_in(model, sqlmetrics.column_names(source))) }}
    {% endif %}
    {% set names = [] %}
    {% for name in sqlmetrics.column_names(source) if name.endswith('_shap') %}
        {% do names.append(name) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{# The term of a sum for the feature at `position`, whose value is `value`. #}
{% macro summed_term(explained, position, value) -%}
    {%- if explained.card is none -%}
        {%- set slope = explained.slopes[position - 1].number -%}
        {{ sqlmetrics.number(slope) }} * {{ sqlmetrics.spell('not_nan', sqlmetrics.double(value)) }}
    {%- else -%}
        {%- set points = sqlmetrics.placed(explained.card, position, payload='points', fallback='NULL', value=value) -%}
        {{ sqlmetrics.double(points) }}
    {%- endif -%}
{%- endmacro %}


{# The steps that shapley_join() needs, for the sample's `rows` and the `background` rows. Both have the features as
   sm_x1... Background rows for which there is no prediction are left out. #}
{% macro shapley_steps(explained, rows, sample, background, background_sample) %}
{% set positions, card = sqlmetrics.positions(explained.features), explained.card %}
{% set mass = 'sm_weight' if background_sample.weight else sqlmetrics.double(1) %}
{% set no_rows -%}
    'the background has ' || {{ sqlmetrics.text('CAST(sm_usable AS BIGINT)') }}
        || ' rows for which the model gives a prediction. Give other rows, or handle missing values in the model.'
{%- endset %}
{% if explained.model is none %}
{% set plain = card is not none and card.plain and background_sample.types %}
{% set there = dict(explained, card=sqlmetrics.stored_card(card.table, background_sample, explained.features))
    if plain else explained %}
{% if card is not none %}
{{ sqlmetrics.card_steps(card) }}
{% endif %}
-- Each feature's term in the background rows
sm_terms AS (
    SELECT
        {% for position in positions %}
        {{ sqlmetrics.summed_term(there, position, 'sm_x' ~ position) }} AS sm_term{{ position }},
        {% endfor %}
        {{ sqlmetrics.outcome_list(background_sample) }}
    FROM {{ background }}{{ explained.join }}
),
-- Their means, over the rows that have every term
sm_background AS (
    SELECT {{ sqlmetrics.measures(background_sample).n }} AS sm_usable,
        {% for position in positions %}
        sum({{ mass }} * sm_term{{ position }})
            / nullif(sum({{ mass }}), 0) AS sm_mean{{ position }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_terms
    WHERE sm_bad IS NOT NULL
        {% for position in positions %}
        AND sm_term{{ position }} IS NOT NULL
        {% endfor %}
),
{% else %}
{{ sqlmetrics.check_columns('features', explained.features, fewest=1, most=10) }}
{{ sqlmetrics.coalition_steps(explained, rows, sample, background=background, background_sample=background_sample) }}
{% endif %}
-- Raises an error if no row can stand in for a feature
sm_checked AS (
    SELECT *
    FROM sm_background
    WHERE {{ sqlmetrics.unless('sm_usable = 0', no_rows) }}
),
{% endmacro %}


{# sm_background, and sm_shapley: each distinct row of features (sm_y1...) with its values. #}
{% macro coalition_steps(explained, rows, sample, background, background_sample) %}
{% set features = explained.features %}
{% set k, columns = features | length, sqlmetrics.numbered('sm_y', features) %}
{% set names = [] %}
{% for feature in features %}
    {% do names.append(sqlmetrics.quote(sqlmetrics.column_name(feature))) %}
{% endfor %}
{% set model %}({{ explained.model }}){% endset %}
{% set prediction = sqlmetrics.spell('not_nan', sqlmetrics.double(model)) %}
{% set members = sqlmetrics.numbered('sm_in', features) | join(' + ') %}
{% set of_that_size %}count(*) OVER (PARTITION BY {{ members }}){% endset %}
{% set too_often -%}
    'this needs ' || {{ sqlmetrics.text('CAST(least(sm_work, 9e18) AS BIGINT)') }}
    || ' evaluations of the model (distinct rows x distinct background rows x 2^features), and the limit is a billion. '
            || 'Give a smaller background or fewer rows.'
{%- endset %}
-- The distinct rows to explain. The model takes NaN for missing
sm_points AS (
    SELECT DISTINCT
        {% for feature in features %}
        {% set type = sqlmetrics.type_of(sample, feature) %}
        {{ sqlmetrics.without_nan('sm_x' ~ loop.index, type) }} AS sm_y{{ loop.index }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ rows }}
),
-- The background rows as the model reads them
sm_named AS (
    SELECT
        {% for feature in features %}
        {% set type = sqlmetrics.type_of(background_sample, feature) %}
        {{ sqlmetrics.without_nan('sm_x' ~ loop.index, type) }} AS {{ names[loop.index0] }},
        {% endfor %}
        {{ sqlmetrics.outcome_list(background_sample) }}
    FROM {{ background }}
),
-- The distinct ones that have a prediction, which stand in for a feature that is left out
sm_stand_ins AS (
    SELECT
        {% for name in names %}
        {{ name }} AS sm_y{{ loop.index }},
        {% endfor %}
        {{ sqlmetrics.measures(background_sample).n }} AS sm_mass
    FROM sm_named
    WHERE sm_bad IS NOT NULL AND {{ prediction }} IS NOT NULL
    GROUP BY {{ names | join(', ') }}
),
-- How many they are
sm_background AS (
    SELECT count(CASE WHEN sm_mass > 0 THEN 1 END) AS sm_usable
    FROM sm_stand_ins
),
-- How often the model has to be evaluated
sm_workload AS (
    SELECT {{ sqlmetrics.double('count(*)') }} * max(sm_usable) * {{ 2 ** k }} AS sm_work
    FROM sm_points
    CROSS JOIN sm_background
),
-- Raises an error if that is too often
sm_allowed AS (
    SELECT sm_work
    FROM sm_workload
    WHERE {{ sqlmetrics.unless('sm_work > 1e9', too_often) }}
),
-- Every coalition of features: sm_in<i> is 1 for a member
sm_subsets AS (
    SELECT i AS sm_coalition,
        {% for column in columns %}
        {% set bit = 2 ** loop.index0 %}
        mod(CAST(floor((i - 1) / {{ bit }}) AS BIGINT), 2) AS sm_in{{ loop.index }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ sqlmetrics.spell('series', 2 ** k) }} AS subsets
),
-- Each one's size, and its share among those of that size
sm_coalitions AS (
    SELECT *,
        {{ members }} AS sm_members,
        1 / {{ sqlmetrics.double(of_that_size) }} AS sm_share
    FROM sm_subsets
),
-- Each row with the members' own values, and a stand-in's for the rest
sm_mixed AS (
    SELECT {{ sqlmetrics.taken(columns, 'p') }}sm_coalition, sm_mass,
        {% for name in names %}
        {% set i = loop.index %}
        CASE WHEN sm_in{{ i }} = 1 THEN p.sm_y{{ i }} ELSE b.sm_y{{ i }} END AS {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_points AS p
    CROSS JOIN sm_allowed
    CROSS JOIN sm_subsets
    CROSS JOIN sm_stand_ins AS b
),
-- The model's prediction for each
sm_predicted AS (
    SELECT {{ sqlmetrics.leading(columns) }}sm_coalition, sm_mass,
        {{ prediction }} AS sm_prediction
    FROM sm_mixed
),
-- A coalition's worth: the mean prediction, if none is missing
sm_worths AS (
    SELECT {{ sqlmetrics.leading(columns) }}sm_coalition,
        CASE WHEN count(sm_prediction) = count(*)
            THEN sum(sm_mass * sm_prediction) / nullif(sum(sm_mass), 0) END AS sm_worth
    FROM sm_predicted
    GROUP BY {{ sqlmetrics.leading(columns) }}sm_coalition
),
-- A worth counts for each member and against each outsider, by the share of orders that produce the coalition
sm_shapley AS (
    SELECT {{ sqlmetrics.leading(columns) }}count(*) AS sm_found,
        {% for column in columns %}
        CASE WHEN count(sm_worth) = count(*) THEN sum(
            sm_worth * sm_share / CASE WHEN sm_in{{ loop.index }} = 1 THEN sm_members ELSE sm_members - {{ k }} END
        ) END AS sm_value{{ loop.index }},
        {% endfor %}
        max(CASE WHEN sm_members = 0 THEN sm_worth END) AS sm_base,
        max(CASE WHEN sm_members = {{ k }} THEN sm_worth END) AS sm_prediction
    FROM sm_worths AS w
    JOIN sm_coalitions AS c ON c.sm_coalition = w.sm_coalition
    GROUP BY {{ columns | join(', ') }}
),
{% endmacro %}


{# Continues a FROM clause whose rows have the features as the SQL in `values`, so that shapley_value() can be had. #}
{% macro shapley_join(explained, sample, values) -%}
    {{ explained.join }}
    CROSS JOIN sm_checked
    {% if explained.model is not none %}
    LEFT JOIN sm_shapley AS s ON
        {% for feature in explained.features %}
        {% set value = sqlmetrics.without_nan(values[loop.index0], sqlmetrics.type_of(sample, feature)) %}
        {{ 'AND ' if not loop.first }}{{ sqlmetrics.spell('same', 's.sm_y' ~ loop.index, value) }}
        {% endfor %}
    {% endif %}
{%- endmacro %}


{% macro shapley_value(explained, position, value) -%}
    {%- if explained.model is none -%}
        {{ sqlmetrics.summed_term(explained, position, value) }} - sm_mean{{ position }}
    {%- else -%}
        {{ sqlmetrics.if_explained('sm_value' ~ position) }}
    {%- endif -%}
{%- endmacro %}


{# A `column` of sm_shapley. A row that is not there was not in the read that made it. #}
{% macro if_explained(column) -%}
    {%- set message -%}
        'the source changed between two reads (a row was found ' || {{ sqlmetrics.text('coalesce(sm_found, 0)') }}
                || ' times). Store a sample before you measure it.'
    {%- endset -%}
    CASE WHEN sm_found IS NULL
            THEN {{ sqlmetrics.fail(message) }}
            ELSE {{ column }} END
{%- endmacro %}


{# A sum of many `terms`, in bracketed batches: engines limit how deep an expression may be. #}
{% macro long_sum(terms) -%}
    {%- for batch in terms | batch(50) -%}
        {{ ' + ' if not loop.first }}(
            {% for term in batch %}
            {{ '+ ' if not loop.first }}{{ term }}
            {% endfor %}
        )
    {%- endfor -%}
{%- endmacro %}
