#!/usr/bin/env node
import { reportFailure } from './failure.ts';
import { program } from './program.ts';

// On Node 20, the AWS SDK would warn about its future releases each time that S3 is read.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

program().parseAsync().catch(reportFailure);
