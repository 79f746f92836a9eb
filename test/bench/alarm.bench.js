// How well the correlation alarm finds load outside the VMs. None of these figures depends on the machine.
import { dataPath, hasData } from '../support/data.js';
import { alarmRates } from './alarm-trial.js';
import { report } from './measure.js';

for (const noise of hasData("the alarm's rates") ? [0.02, 0.04] : []) {
  let rates;
  for (const [share, isBursty] of [
    [0.1, false],
    [0.2, false],
    [0.4, false],
    [0.1, true],
    [0.2, true],
  ]) {
    rates = await alarmRates(dataPath('traces/planetlab/20110303'), { share, isBursty, noise });
    const intruder = `${isBursty ? 'bursty' : 'steady'} intruders of ${100 * share}%, noise ${100 * noise}%`;
    report(`${intruder}: found`, 100 * rates.detected, '%');
    report(`${intruder}: found at the first reading`, 100 * rates.atOnce, '%');
  }
  report(`false alarms, noise ${100 * noise}%`, rates.falseAlarmsPerHostDay, 'a host a day');
}
