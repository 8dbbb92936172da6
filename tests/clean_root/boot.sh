# shellcheck shell=dash
# Runs in the guest: boots systemd from the clean root in $archive, which runs services.sh.
set -e
mkdir /system
mount -t tmpfs -o mode=755 tmpfs /system
tar -x -f "${archive:?}" -C /system
rm "$archive"

cat >/system/etc/systemd/system/check.service <<'END'
[Unit]
Wants=dbus.service
After=dbus.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=/check/services.sh
StandardOutput=file:/check/log
END

for folder in sys dev; do mount -o rbind /$folder /system/$folder; done
status=0
unshare -m -p -f sh -ec 'cd /system; mount -t proc proc proc; mount -o move . /
    container=check exec chroot . /lib/systemd/systemd --unit=check.service' || status=$?
cat /system/check/log
exit $status
