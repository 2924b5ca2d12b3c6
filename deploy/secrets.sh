#!/usr/bin/env bash
# Makes certificates and passwords for a mesh: secrets.sh FOLDER [THE GATEWAY'S HOST NAME...]
# It keeps whatever is there already. To renew a certificate, delete its folder and run it again.
set -euo pipefail
folder=${1:?Name the folder to write to}
shift
mkdir -p "$folder"
# The folder keeps others out. Its files are readable, for containers that run as another user.
chmod 700 "$folder"
cd "$folder"
umask 022

# LibreSSL, as on macOS, would spell the curve out, and gRPC takes it only by its name.
new_key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -pkeyopt ec_param_enc:named_curve -nodes)

# Each has an authority of its own, so the gateway's certificate is no way into the mesh.
certificate() {
    local name=$1 names=$2
    [ -f "$name/tls.crt" ] && return
    mkdir -p "$name"
    [ -f "$name-ca.crt" ] || openssl req -x509 "${new_key[@]}" -days 3650 -subj "/CN=WikKG $name CA" \
        -addext "keyUsage=critical,keyCertSign" -keyout "$name-ca.key" -out "$name-ca.crt"
    openssl req -new "${new_key[@]}" -subj "/CN=wikkg-$name" -keyout "$name/tls.key" |
        openssl x509 -req -days 365 -CA "$name-ca.crt" -CAkey "$name-ca.key" -out "$name/tls.crt" \
            -set_serial "0x$(openssl rand -hex 16)" \
            -extfile <(printf 'subjectAltName=%s\nextendedKeyUsage=serverAuth,clientAuth\n' "$names")
    cp "$name-ca.crt" "$name/ca.crt"
    chmod 644 "$name/tls.key"
}

names=DNS:localhost,IP:127.0.0.1
for host in "$@"; do names+=",DNS:$host"; done
certificate gateway "$names"
certificate mesh DNS:wikkg-mesh

[ -f passwords.env ] || for name in NEO4J_PASSWORD METRICS_TOKEN; do
    echo "WIKKG_$name=$(openssl rand -hex 24)"
done > passwords.env
