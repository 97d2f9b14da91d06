/**
 * What `npm test -- NAME` runs: the server to start, if any, the `variable` in which the tests find it, and the test
 * files. `all` lists more files, for `--all`.
 */
export const SUITES = {
  duckdb: { files: ['test/embedded/*.test.ts', 'test/everywhere/*.test.ts', 'test/sources/{http,sqlite}.test.ts'] },
  // These need git, python3 and openssl on the PATH.
  sources: { files: ['test/sources/{cases,git,tls}.test.ts'] },
  quick: {
    files: [
      'test/embedded/{arguments,cli-process,config,formats,secrets,viewer}.test.ts',
      'test/everywhere/{engine,cases-operations}.test.ts',
    ],
  },
  postgres: {
    server: 'postgres',
    variable: 'RIREKI_TEST_DB',
    files: [
      'test/postgres/*.test.ts',
      'test/everywhere/!(*.property|file-*).test.ts',
      'test/everywhere/{rules,corrections,reports}.property.test.ts',
      'test/sources/cases.test.ts',
    ],
    all: ['test/everywhere/*.test.ts'],
  },
  postgres18: {
    server: 'postgres18',
    variable: 'RIREKI_TEST_DB',
    files: ['test/postgres/replication{,-*}.test.ts'],
    all: ['test/postgres/replication.property.test.ts'],
  },
  bigquery: {
    server: 'bigquery',
    variable: 'RIREKI_TEST_DB',
    files: [
      'test/bigquery/*.test.ts',
      'test/everywhere/{engine,cases-*,faults,migration,rules.property,savings,vault-schema,viewer}.test.ts',
      'test/sources/cases.test.ts',
    ],
    all: ['test/everywhere/*.test.ts'],
  },
  trino: {
    server: 'trino',
    variable: 'RIREKI_TEST_DB',
    files: ['test/trino/*.test.ts', 'test/everywhere/cases-{analysis,unattended}.test.ts'],
    all: ['test/everywhere/*.test.ts', 'test/sources/cases.test.ts'],
  },
  // Some of these tests change the whole server, so they run one file at a time.
  mysql: { server: 'mysql', variable: 'RIREKI_TEST_MYSQL', files: ['test/mysql/*.test.ts'], concurrency: 1 },
  mariadb: { server: 'mariadb', variable: 'RIREKI_TEST_MYSQL', files: ['test/mysql/*.test.ts'], concurrency: 1 },
  mysql8: {
    server: 'mysql8',
    variable: 'RIREKI_TEST_MYSQL',
    files: ['test/mysql/binlog.test.ts'],
    all: ['test/mysql/*.test.ts'],
    concurrency: 1,
  },
  kafka: { server: 'kafka', variable: 'RIREKI_TEST_KAFKA', files: ['test/kafka/*.test.ts'] },
  s3: { server: 's3', variable: 'RIREKI_TEST_S3', files: ['test/s3/*.test.ts'] },
  // This needs promtool on the PATH.
  prometheus: { files: ['test/prometheus/*.test.ts'] },
  browser: { files: ['test/browser/*.test.ts'] },
};
