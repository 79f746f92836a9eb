// A job portal that embeds the controller. Usage: main.js [CONFIG], with the port in PORT.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import express from 'express';
import { createController, openCatalogue } from 'mapek';
import { createApi } from 'mapek/http';
import { calibrate } from './calibration.js';
import { visitorOf, welcome } from './visitors.js';

const [configFile = join(import.meta.dirname, 'mapek.config.js')] = process.argv.slice(2);
const { default: config } = await import(pathToFileURL(configFile));

const controller = await createController(config);
const catalogue = await openCatalogue(controller, config.catalogue);
const api = createApi(catalogue, { authenticate: visitorOf });

const app = express();
app.use('/mapek', api.handler);
app.get(['/', '/index.html'], welcome);
app.use(express.static(join(import.meta.dirname, 'public')));

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`The portal is at http://127.0.0.1:${server.address().port}/`);
});

calibrate(catalogue, config.catalogue.applications[0].job.resources[0].name).then(
  () => console.log('Estimates are ready.'),
  (error) => console.error(`Estimates stay guesses until a job has run: ${error.message}`),
);

// Running jobs go on, and the next start adopts them.
function stop() {
  api.close();
  server.close(async () => {
    await catalogue.close();
    await controller.close();
  });
  setTimeout(() => server.closeAllConnections(), 5000).unref();
}
process.once('SIGINT', stop).once('SIGTERM', stop);
