{# The aggregates that Python's searches ask for. Each query reads the source once. #}

{# Each labelled row's mass, sm_bad, and the WOE in `binning` of its features: sm_t1... #}
{% macro woe_terms(source, label, binning, features, categorical, bad, good, weight, where) %}
{% set given = dict(source=source, label=label, bad=bad, good=good, weight=weight, where=where) %}
{% set sample = sqlmetrics.sample(given) %}
{% set stored = sqlmetrics.stored_binning(
    binning, sample, features, categorical=categorical, payloads={'woe': 'number'}
) %}
{% call sqlmetrics.query('scorecard', given) %}
{{ sqlmetrics.rows('sm_rows', sample, columns=features) }}
{{ sqlmetrics.binning_steps(stored) }}
-- Each row's WOE
sm_terms AS (
    SELECT {{ 'sm_weight' if weight else sqlmetrics.number(1) }} AS mass,
        sm_bad{{ ',' if features }}
        {% for feature in features %}
        {{ sqlmetrics.placed(stored, loop.index, payload='woe', fallback='0', value='sm_x' ~ loop.index) }}
            AS sm_t{{ loop.index }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_rows{{ sqlmetrics.binning_join(stored) }}
    WHERE sm_bad IS NOT NULL
)
SELECT * FROM sm_terms
{% endcall %}
{% endmacro %}


{# For one step of a logistic regression on the woe_terms() at `positions`: the mass, the loss, the gradient, and the
   Hessian's entries in `pairs`. The intercept is term 0. With `residuals`, the entries are products of the rows'
   gradients. #}
{% macro logistic_sums(woe_terms, positions, coefficients, pairs, residuals) %}
{% set terms, fenced = ['1'], sqlmetrics.engine().fenced %}
{% for position in positions %}
    {% do terms.append('sm_t' ~ position) %}
{% endfor %}
{% set sql %}
WITH
-- The rows to fit
sm_fitted AS {{ fenced }}(
    SELECT mass, sm_bad, {{ terms[1:] | join(', ') }} FROM {{ woe_terms }}
),
-- Each one's chance of being bad, kept off 0 and 1
sm_chances AS {{ fenced }}(
    SELECT *, 1 / (1 + exp(-least(greatest(
        {% for term in terms %}
        {{ '+ ' if not loop.first }}{{ sqlmetrics.number(coefficients[loop.index0]) }} * {{ term }}
        {% endfor %}
        , -35), 35))) AS chance
    FROM sm_fitted
),
-- Its part in the gradient and in the products
sm_parts AS {{ fenced }}(
    SELECT *,
        mass * (sm_bad - chance) AS residual,
        {% if residuals %}
        power(mass * (sm_bad - chance), 2) AS spread
        {% else %}
        mass * chance * (1 - chance) AS spread
        {% endif %}
    FROM sm_chances
)
SELECT sum(mass) AS mass,
    -sum(mass * ln(abs(1 - sm_bad - chance))) AS loss,
    {% for term in terms %}
    sum(residual * {{ term }}) AS gradient_{{ loop.index0 }}{{ ',' if pairs or not loop.last }}
    {% endfor %}
    {% for first, second in pairs %}
    sum(spread * {{ terms[first] }} * {{ terms[second] }})
        AS product_{{ first }}_{{ second }}{{ ',' if not loop.last }}
    {% endfor %}
FROM sm_parts
{% endset %}
{{ sqlmetrics.with_settings(sql) }}
{% endmacro %}


{# The numbers of observations that the weighted bads and goods are worth. #}
{% macro effective_sizes(source, label, bad, good, weight, where) %}
{% set given = dict(source=source, label=label, bad=bad, good=good, weight=weight, where=where) %}
{% set sample = sqlmetrics.sample(given) %}
{% call sqlmetrics.query('effective sizes', given) %}
{{ sqlmetrics.rows('sm_rows', sample) }}
-- The sums of the weights and of their squares
sm_sums AS (
    SELECT {{ sqlmetrics.named(sqlmetrics.measures(sample, squares=true, unguarded=true)) }}
    FROM sm_rows
)
SELECT {{ sqlmetrics.effective_size(sample, 'bads') }} AS bad_size,
    {{ sqlmetrics.effective_size(sample, 'goods') }} AS good_size
FROM sm_sums
{% endcall %}
{% endmacro %}
