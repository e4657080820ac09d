export { startControlPlane, type ApiServer, type ControlPlane, type ControlPlaneOptions } from './control-plane.js';
