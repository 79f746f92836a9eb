import { catalogueOn } from './catalogue.js';

export default {
  catalogue: catalogueOn({ name: 'this machine', backend: 'local', parameters: { vcpus: 1 } }),
};
