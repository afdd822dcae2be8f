// Node-RED's settings for docs/how-to/phone.md.
const needed = ["MQTT_URL", "HAILER_URL", "REPORTER_TOKEN", "BUTTON_URL", "GATEWAY_PASSWORD", "GATEWAY_SECRET"];
for (const name of needed) {
  if (!process.env[name]) throw new Error(`${name} is not set`);
}

module.exports = {
  uiHost: "127.0.0.1",
  uiPort: 8480,
  flowFile: "flows.json",
  flowFilePretty: true,
  // No editor: whoever can open it can run any program.
  httpAdminRoot: false,
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { autoInstall: false, palette: { allowInstall: false }, modules: { allowInstall: false } },
  // The flow's secrets come from the environment, so it has no credentials to encrypt.
  credentialSecret: false,
  functionGlobalContext: { crypto: require("node:crypto") },
  httpRequestTimeout: 10000,
  mqttReconnectTime: 1000,
};
