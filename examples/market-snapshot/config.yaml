filecontract:
  discovery:
    registry: exports.tsv
    id: domain
    unit: date
  publish:
    run_id: r1
    version: "1.0"
  tables:
    rankings:
      columns: {Keyword: string, Position: integer, CPC: decimal}
      key: [Keyword]
      decimal_mark: ","
      no_value: "-"
  projections:
    seo:
      table: rankings
      aliases: {domain: _sample, date: _unit, keyword: Keyword, rank: Position, cpc: CPC}
  derived:
    weekly: >-
      SELECT domain, date::DATE AS week, count(*) AS keywords,
             count(*) FILTER (rank <= 10) AS top_ten
      FROM seo GROUP BY ALL ORDER BY ALL
  csv: [weekly]
  report:
    title: Search rankings, January 2026
    notes: The data is generated, and describes no real site.
  figures:
    rankings:
      title: Rankings recorded
      sql: SELECT count(*) FROM rankings
    share:
      title: Of them in the top ten
      format: {percent: true}
      sql: SELECT sum(top_ten) / sum(keywords) FROM weekly
    top_ten:
      title: Keywords in the top ten
      note: One export a week for each domain.
      kind: line
      sql: >-
        SELECT week, sum(top_ten) FILTER (domain = 'north.example') AS north,
               sum(top_ten) FILTER (domain = 'south.example') AS south
        FROM weekly GROUP BY week ORDER BY week
    dearest:
      title: Highest cost per click
      kind: bar
      format: {decimals: 2, unit: €}
      sql: SELECT keyword, max(cpc) AS cpc FROM seo GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT 6
    coverage:
      title: Keywords in each export
      sql: SELECT domain, week, keywords FROM weekly ORDER BY ALL
