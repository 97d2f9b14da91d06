import { serveMysql } from './server.ts';

await serveMysql('9.6', ['--gtid-mode=ON', '--enforce-gtid-consistency=ON']);
