{# Calls of the extension, and what dbt prints about them. #}

{# Also begins dbt's transaction, which run_query() alone would not. #}
{% macro require_extension() %}
  {% call statement('extension', fetch_result=true) %}
    select extversion from pg_catalog.pg_extension where extname = 'incremental_load'
  {% endcall %}
  {% set versions = load_result('extension').table.columns[0].values() %}
  {% if not versions %}
    {% do exceptions.raise_compiler_error('Database ' ~ this.database ~ ' lacks the extension. '
        ~ 'As a superuser, run: CREATE EXTENSION incremental_load;') %}
  {% elif versions[0] == '0.1.0' %}
    {% do exceptions.raise_compiler_error('This package needs incremental_load 0.2.0 or later. '
        ~ 'As a superuser, run: ALTER EXTENSION incremental_load UPDATE;') %}
  {% endif %}
{% endmacro %}


{# With --empty or --sample the query misses rows, which a run would take for deleted. #}
{% macro is_trial_run() %}
  {{ return(invocation_args_dict.get('empty') or invocation_args_dict.get('sample')) }}
{% endmacro %}


{% macro create_load_sql(relation, options, populate) %}
  {% set arguments = [incremental_load.name_literal(relation), incremental_load.literal(sql)] %}
  {% for name, value in dict(options, replace=true, populate=populate).items() %}
    {% do arguments.append(name ~ ' => ' ~ incremental_load.literal(value)) %}
  {% endfor %}
  {{ return('select * from incremental_load.create_load(\n  ' ~ arguments | join(',\n  ') ~ ')') }}
{% endmacro %}


{# These two return the run's load_result. #}
{% macro run_first(relation, options) %}
  {% if config.get('contract').enforced %}
    {% do run_query('create table ' ~ relation ~ ' ' ~ get_table_columns_and_constraints()) %}
    {{ return(incremental_load.run_existing(relation, options)) }}
  {% endif %}
  {% set call_sql = incremental_load.create_load_sql(relation, options, true) %}
  {% do write(call_sql) %}
  {{ return(run_query(call_sql).rows[0]) }}
{% endmacro %}


{% macro run_existing(relation, options) %}
  {% if config.get('contract').enforced %}
    {% do get_assert_columns_equivalent(sql) %}
  {% endif %}
  {% set differences = incremental_load.column_differences(relation, options) %}
  {% do incremental_load.require_allowed(differences) %}
  {% do incremental_load.drop_unwanted_indexes(relation) %}
  {% do incremental_load.add_option_columns(relation, differences) %}
  {% do incremental_load.retype_columns(relation, differences, options) %}

  {% set define_sql = incremental_load.create_load_sql(relation, options, false) %}
  {% set run_sql %}
    select * from incremental_load.run({{ incremental_load.name_literal(relation) }}
      {%- if should_full_refresh() %}, reload => true, force => true{% endif %})
  {% endset %}
  {% do write(define_sql ~ ';\n' ~ run_sql) %}
  {% do run_query(define_sql) %}
  {# Only now has the load let go of them. #}
  {% do incremental_load.drop_extra_columns(relation, differences) %}
  {{ return(run_query(run_sql).rows[0]) }}
{% endmacro %}


{% macro report(relation, result) %}
  {% set counts = [] %}
  {% for name in ['inserted', 'updated', 'deleted', 'rejected'] if result[name] %}
    {% do counts.append(result[name] ~ ' ' ~ name) %}
  {% endfor %}
  {% set message = result.strategy ~ (': ' ~ counts | join(', ') if counts else '') %}
  {% set written = (result.inserted + result.updated + result.deleted) | int %}
  {% do store_raw_result('main', message, result.strategy | upper, written) %}

  {% if result.rejected %}
    {% do exceptions.warn(model.name ~ ' rejected ' ~ result.rejected
        ~ ' rows. See the view incremental_load.rejects.') %}
  {% endif %}
  {# dbt does not show the server's notices, which would have said this. #}
  {% if result.strategy == 'full' %}
    {% do log(model.name ~ ' was computed in full: ' ~ result.reason, info=true) %}
    {% set advice_sql %}
      select distinct line
      from incremental_load.explain({{ incremental_load.name_literal(relation) }}),
           string_to_table(advice, E'\n') line
      order by 1
    {% endset %}
    {% for row in run_query(advice_sql) %}
      {% do log('Advice for ' ~ model.name ~ ': ' ~ row.line, info=true) %}
    {% endfor %}
  {% endif %}
{% endmacro %}
