import { orderOf } from '../../../support/order.js';
import { scratch } from '../../../support/scratch.js';

/** An order with the token `t`, in a folder that lasts until the test ends. */
export const orderIn = (changes = {}) =>
  orderOf({ token: 't', name: 'test', folder: scratch(), resource: { name: 'r' }, ...changes });
