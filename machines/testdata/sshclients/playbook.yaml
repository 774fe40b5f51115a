- hosts: all
  gather_facts: false
  vars: {ansible_python_interpreter: python3}
  tasks:
    - ping:
      vars: {ansible_pipelining: true}
      loop: "{{ range(pings | int) | list }}"
    - copy: {content: text, dest: ansible-copy}
    - raw: cat ansible-copy; exit 3
      register: result
      failed_when: result.rc != 3 or result.stdout != "text"
