// Makes a checkout ready to run: installs the dependencies if they are missing, and bundles the source.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// Installing also builds, through the `prepare` script.
const command = existsSync('node_modules/typescript') ? 'npm run -s bundle' : 'npm ci --include=dev';
execSync(command, { stdio: ['ignore', 2, 2] });
