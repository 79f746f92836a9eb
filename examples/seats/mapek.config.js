import { licenceSeats } from './seats.js';

export default { plugins: [licenceSeats({ application: 'solver', total: 12 })] };
