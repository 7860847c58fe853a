#include "bench/shop.hpp"

namespace incremental_load::bench {

// Every table has an alias: Shop::changes finds its name between spaces.
const std::vector<Query>& shop_queries() {
  static const std::vector<Query> kQueries = {
      {"open_orders",
       "SELECT id, customer_id, ordered_on FROM orders o WHERE status = 'open'",
       "id",
       {}},
      {"order_lines",
       R"(SELECT l.id, o.id AS order_id, o.ordered_on, o.status, l.amount
          FROM orders o JOIN line l ON l.order_id = o.id)",
       "id",
       {"order_id"}},
      {"star_join",
       R"(SELECT l.id, o.id AS order_id, c.id AS customer_id, p.id AS product_id,
                 c.name AS buyer, p.name AS item, o.status, l.amount
          FROM line l JOIN orders o ON o.id = l.order_id JOIN customer c ON c.id = o.customer_id
          JOIN product p ON p.id = l.product_id)",
       "id",
       {"order_id", "customer_id", "product_id"}},
      {"anti_join",
       R"(SELECT id, name FROM customer c WHERE NOT EXISTS
              (SELECT FROM orders o WHERE o.customer_id = c.id AND o.status = 'open'))",
       "id",
       {}},
      {"sum_per_order",
       "SELECT order_id, sum(amount) AS total, count(*) AS lines FROM line l GROUP BY order_id",
       "order_id",
       {}},
      {"few_large_groups",
       R"(SELECT quantity, count(*) AS lines, sum(amount) AS total, avg(amount) AS mean
          FROM line l GROUP BY quantity)",
       "quantity",
       {}},
      {"daily_revenue",
       R"(SELECT o.ordered_on, p.category, count(*) AS lines, sum(l.amount) AS revenue
          FROM line l JOIN orders o ON o.id = l.order_id JOIN product p ON p.id = l.product_id
          GROUP BY 1, 2)",
       "ordered_on, category",
       {}},
      {"regional_rollup",
       R"(SELECT r.name, o.status, GROUPING(r.name, o.status) AS level, sum(l.amount) AS revenue
          FROM line l JOIN orders o ON o.id = l.order_id LEFT JOIN customer c ON c.id = o.customer_id
          LEFT JOIN region r ON r.id = c.region_id GROUP BY ROLLUP (r.name, o.status))",
       "name, status, level",
       {}},
      {"customer_summary",
       R"(WITH spend AS (SELECT o.customer_id, count(DISTINCT o.id) AS purchases, sum(l.amount) AS spent
                         FROM orders o JOIN line l ON l.order_id = o.id GROUP BY 1),
               activity AS (SELECT customer_id, max(at) AS last_seen FROM event e GROUP BY 1)
          SELECT c.id, c.name, s.purchases, s.spent, a.last_seen
          FROM customer c LEFT JOIN spend s ON s.customer_id = c.id
          LEFT JOIN activity a ON a.customer_id = c.id)",
       "id",
       {}},
      {"latest_order",
       R"(SELECT DISTINCT ON (customer_id) customer_id, id, ordered_on
          FROM orders o ORDER BY customer_id, ordered_on DESC, id DESC)",
       "customer_id",
       {}},
      {"running_total",
       R"(SELECT id, customer_id, sum(value) OVER (PARTITION BY customer_id ORDER BY at, id) AS so_far
          FROM event e)",
       "id",
       {}},
      {"top_ten",
       R"(SELECT product_id, sum(amount) AS revenue FROM line l
          GROUP BY product_id ORDER BY revenue DESC, product_id LIMIT 10)",
       "product_id",
       {}},
  };
  return kQueries;
}

}  // namespace incremental_load::bench
