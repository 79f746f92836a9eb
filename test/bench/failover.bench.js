// How long writes stop after a PostgreSQL failover that leaves the old connections open and silent. It needs a server:
// MAPEK_TEST_COMMAND='node test/bench/main.js failover' npm run test:backends -- postgres
import { openKnowledge } from 'mapek';
import { newDatabase, SERVER, silentFailover } from '../support/postgres.js';
import { medianMs, report } from './measure.js';

if (SERVER) {
  const relay = await silentFailover(await newDatabase());
  const knowledge = await openKnowledge(relay.url);
  const write = () => knowledge.documents.put('kind', 'name', {}, 1).catch(write);
  const ms = await medianMs(async () => {
    await Promise.all([1, 2, 3, 4].map(() => knowledge.history.list()));
    relay.failOver();
    await write();
  }, 3);
  report('From a silent PostgreSQL failover to the next commit', ms / 1000, 's', '30 s');
  await knowledge.close();
  relay.close();
} else {
  console.log('Skipped, as MAPEK_TEST_POSTGRES names no server.');
}
