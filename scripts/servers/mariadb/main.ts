/** It needs MariaDB's programs on the PATH, or Debian's `mariadb-server` package. */
import { delimiter } from 'node:path';
import { serve } from '../mysql/server.ts';

process.env.PATH += `${delimiter}/usr/sbin`;
await serve({
  initialize: ['mariadb-install-db', '--skip-test-db', '--skip-name-resolve'],
  server: ['mariadbd', '--log-slave-updates'],
});
