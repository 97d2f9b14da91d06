/** The oldest series that is supported. It runs without GTIDs, as it does by default. */
import { serveMysql } from '../mysql/server.ts';

await serveMysql('8.0', []);
