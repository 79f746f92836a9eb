// A simulated site for the `mapek site` commands and `mapek serve`. Each process finds it as site.json has it.
import { join } from 'node:path';
import { readInfrastructure } from 'mapek';
import { simulatedSite } from 'mapek/site';

const infrastructure = await readInfrastructure(join(import.meta.dirname, 'site.json'));
const load = ({ kind }, elapsedS) => (kind === 'db' ? 0.5 : 0.3) + 0.1 * Math.sin(elapsedS / 3600);

export default { site: { driver: simulatedSite(infrastructure, { load }) } };
