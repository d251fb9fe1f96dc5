# Makes certificates for the TLS tests, in the current folder. Every server's has the key server.key.
set -eu
authority='basicConstraints=critical,CA:TRUE'
names='subjectAltName=DNS:db.shop.test,DNS:*.pool.shop.test,IP:127.0.0.1'

curve() { openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"; }
# sign NAME KEY SUBJECT ISSUER DAYS [EXTENSIONS]. With no extensions, OpenSSL before 3.2 makes an
# X.509 version 1 certificate: that is what following PostgreSQL's manual gives.
sign() {
  if [ "$1" = "$4" ]; then by="-signkey $2.key"; else by="-CA $4.crt -CAkey $4.key -CAcreateserial"; fi
  if [ $# -gt 5 ]; then printf '%b\n' "$6" >extensions && by="$by -extfile extensions"; fi
  openssl req -new -key "$2.key" -subj "/CN=$3" | openssl x509 -req -days "$5" $by -text -out "$1.crt"
}
# The server presents its issuer as well.
chained() { sign "$@" && cat "$4.crt" >>"$1.crt"; }

openssl genrsa -out server.key 2048
openssl genrsa -out root.key 2048
for name in stranger intermediate lapsed plain client old-root for-clients confined; do curve $name; done

sign root root root root 30 "$authority"
sign expired server db.shop.test root 0 "$names"
sign expired-v1 server db.shop.test root 0
sign expired-self-signed server db.shop.test expired-self-signed 0 "$authority"
sign lapsed lapsed lapsed root 0 "$authority"
# It has the root's name, but not its key.
sign stranger stranger root stranger 30 "$authority"
sign intermediate intermediate intermediate root 30 "$authority"
sign plain plain plain root 30 'basicConstraints=CA:FALSE'
sign old-root old-root old-root old-root 0 "$authority"
sign for-clients for-clients for-clients root 30 "$authority\nextendedKeyUsage=clientAuth"
sign confined confined confined root 30 "$authority\nnameConstraints=permitted;DNS:pool.shop.test"

sign modern server ignored.shop.test root 30 "$names"
sign v1 server db.shop.test root 30
sign forged-v1 server db.shop.test stranger 30
chained chained-v1 server db.shop.test intermediate 30
chained v1-from-a-leaf server db.shop.test plain 30
chained v1-from-a-lapsed-issuer server db.shop.test lapsed 30
openssl req -new -x509 -days 30 -text -key server.key -subj /CN=db.shop.test -out self-signed.crt
sign client client stockade root 30
chmod 600 client.key
sign from-a-lapsed-root server db.shop.test old-root 30 "$names"
sign from-a-trusted-leaf server db.shop.test plain 30 "$names"
sign v1-from-a-trusted-v1-leaf server db.shop.test client 30
chained v1-from-an-issuer-for-clients server db.shop.test for-clients 30
chained within-constraints server pool confined 30 'subjectAltName=DNS:one.pool.shop.test'
chained beyond-constraints server db.shop.test confined 30 'basicConstraints=CA:FALSE'

cat root.crt self-signed.crt expired-self-signed.crt old-root.crt plain.crt client.crt >trusted.crt
# The certificates that were made to last no days are good until their second is over.
sleep 1
