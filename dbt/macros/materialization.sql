{# One transaction: a model that fails leaves its table and its load as they were. #}
{% materialization incremental_load, adapter='postgres' %}
  {% set relation = this.incorporate(type='table') %}
  {% set options = incremental_load.model_options() %}

  {{ run_hooks(pre_hooks, inside_transaction=false) }}
  {{ run_hooks(pre_hooks, inside_transaction=true) }}
  {% do incremental_load.require_extension() %}
  {% if config.get('sql_header') %}
    {% do run_query(config.get('sql_header')) %}
  {% endif %}

  {% set existing = load_cached_relation(this) %}
  {% set table_stays = incremental_load.table_stays(existing, options) %}
  {% if existing and not table_stays %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}

  {% if table_stays and incremental_load.is_trial_run() %}
    {% do incremental_load.column_differences(relation, options) %}
    {% do store_raw_result('main', 'left as it is', 'SKIP', 0) %}
  {% else %}
    {% do incremental_load.take_back_history(relation, options) %}
    {% if table_stays %}
      {% set result = incremental_load.run_existing(relation, options) %}
    {% else %}
      {% set result = incremental_load.run_first(relation, options) %}
    {% endif %}
    {% do incremental_load.create_missing_indexes(relation) %}
    {% do incremental_load.report(relation, result) %}
  {% endif %}

  {{ run_hooks(post_hooks, inside_transaction=true) }}
  {% do apply_grants(relation, config.get('grants'), should_revoke=table_stays) %}
  {% do persist_docs(relation, model) %}
  {% do adapter.commit() %}
  {{ run_hooks(post_hooks, inside_transaction=false) }}

  {{ return({'relations': [relation]}) }}
{% endmaterialization %}
