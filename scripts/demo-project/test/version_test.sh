expect "$(./shipit next 1.4.2 major)" 2.0.0 "a major release resets the rest"
expect "$(./shipit next 1.4.2 minor)" 1.5.0 "a minor release resets the patch"
expect "$(./shipit next 1.4.9 patch)" 1.4.10 "a patch can pass nine"
