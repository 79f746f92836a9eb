import { ec2 } from 'mapek/ec2';
import { kubernetes } from 'mapek/kubernetes';
import { openstack } from 'mapek/openstack';
import { expect, test } from 'vitest';

test.each([
  [kubernetes, { namepsace: 'jobs' }, 'did you mean "namespace"?'],
  [ec2, { region: 'eu-west-1' }, 'region: unknown key'],
  [ec2, { ssh: { prot: 22 } }, 'did you mean "port"?'],
  [openstack, { passwort: 'hunter2' }, 'did you mean "password"?'],
  [openstack, { password: 271828 }, 'password: must be text'],
])('a wrong option is refused by its name, and its value is not shown (%#)', (plugin, options, message) => {
  expect(() => plugin(options)).toThrow(message);
  expect(() => plugin(options)).not.toThrow(/hunter2|271828/);
});
